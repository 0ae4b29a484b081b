/* The monitor's two phases. control.h says what it is for. */
#pragma once

#include "cgroup/oom.h"
#include "container/container.h"
#include "gateway/monitor/network.h"

struct monitor {
	struct arena arena;
	const char *root, *id;
	struct policy policy;
	struct container container;
	struct network network;
	struct standby standby;
	struct oom_watch oom;
	uint64_t ooms;
	int audit, timer;
	bool timed_out;
};

static inline bool has_gateway(const struct monitor *monitor)
{
	return monitor->network.inner >= 0;
}

/* Follows the runtime through create and start. On success the workload is about to run. */
[[nodiscard]] int monitor_start(struct monitor *monitor);

/* Starts the clock. */
[[nodiscard]] int monitor_arm(struct monitor *monitor);

/* Returns once the container has ended. A failure has ended it. */
[[nodiscard]] int monitor_watch(struct monitor *monitor);
