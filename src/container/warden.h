/*
 * Whoever holds a container to a policy takes part in its creation through these steps. All run in
 * the runtime.
 */
#pragma once

#include "container/container.h"

enum network_side {
	NETWORK_OUTER, /* the config's namespace, which an engine connects */
	NETWORK_INNER, /* a new one for the workload, which nothing connects */
};

struct warden {
	/* The container has a directory, and no process yet. */
	int (*prepare)(struct warden *self, struct container *container);
	/* Its cgroup exists, so it can have siblings. */
	int (*begin)(struct warden *self, struct container *container);
	/* nullptr, unless the workload is to have an inner namespace. `fd` is only lent. */
	int (*take_network)(struct warden *self, struct container *container,
	                    enum network_side side, int fd);
	/* The record holds init's pid, and the program cannot run until this returns. */
	int (*finish)(struct warden *self, struct container *container);
};
