/* The processes in a cgroup and below it: listing, freezing and signalling them. */
#pragma once

#include "cgroup/cgroup.h"

typedef LIST(pid_t) pid_list;

/* The hierarchy that these functions use, or nullptr if the container has no cgroup. */
struct hierarchy *cgroup_tracker(const struct cgroup *cgroup);

[[nodiscard]] int cgroup_list(struct arena *arena, const struct cgroup *cgroup, pid_list *out);

/* Removes the empty cgroups below the container's. */
[[nodiscard]] int hierarchy_remove_descendants(const struct hierarchy *hierarchy);

/*
 * A stopped container's cgroup is empty, so a new container may take it over. The `owner` is a
 * container's time of creation, and the latest has the cgroup.
 */
[[nodiscard]] int cgroup_claim(const struct cgroup *cgroup, const char *owner);
bool cgroup_is_claimed_by_other(const struct cgroup *cgroup, const char *owner);

bool cgroup_is_frozen(const struct cgroup *cgroup);

/* Returns once every process has stopped, or may run again. */
[[nodiscard]] int cgroup_freeze(const struct cgroup *cgroup, bool frozen);

/* For after a signal, since under v1 a frozen process does not die. The cgroup may have gone. */
[[nodiscard]] int cgroup_thaw(const struct cgroup *cgroup);

/* Signals every process. SIGKILL also thaws the cgroup, so that they can die. */
[[nodiscard]] int cgroup_signal(const struct cgroup *cgroup, int signal);

/* For the waits that cgroups give nothing to sleep on. Each is longer; false after some 10 s. */
struct backoff {
	unsigned waited_us;
};
bool backoff_wait(struct backoff *backoff);
