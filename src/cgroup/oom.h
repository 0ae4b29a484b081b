/* Notice of a cgroup running out of memory. */
#pragma once

#include <poll.h>

#include "cgroup/cgroup.h"

struct oom_watch {
	struct pollfd poll; /* what to wait on; its descriptor is negative if there is no notice */
	struct hierarchy *hierarchy;
	uint64_t kills;
};

/* Succeeds, and never reports anything, if the container has no memory controller. */
[[nodiscard]] int oom_watch_open(struct oom_watch *watch, const struct cgroup *cgroup);

/* Whether memory ran out since the watch was opened or last asked. It does not wait. */
bool oom_watch_fired(struct oom_watch *watch);

void oom_watch_close(struct oom_watch *watch);
