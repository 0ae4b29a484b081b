/* Giving a new container its cgroup and limits, from the runtime's side. */
#pragma once

#include "cgroup/devices.h"
#include "container/container.h"

struct limits {
	const char *slice; /* with systemd */
	setting_list settings;
	struct device_policy devices;
	struct hierarchy *device_program; /* where that is attached, unless settings carry it */
};

/* Works out the cgroup for the record, and what to write in it. It makes nothing. */
MUST_USE int limits_plan(struct container *container, const struct create_options *options,
                         struct limits *out);

/* Makes the v2 directory, and returns it for the first process to be born in; or -1 in `out`. */
MUST_USE int limits_create_cradle(struct container *container, const struct limits *limits,
                                  int *out);

/* Makes the rest, while process `pid` waits. `*path` is what it needs to know to join. */
MUST_USE int limits_apply(struct container *container, struct limits *limits, pid_t pid,
                          const char **path);
