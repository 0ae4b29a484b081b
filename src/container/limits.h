/* Giving a new container, or one of its siblings, a cgroup and limits. */
#pragma once

#include "cgroup/devices.h"
#include "container/container.h"

struct limits {
	/* The caller sets these two. */
	struct cgroup *cgroup;                 /* in the record */
	const struct oci_resources *resources; /* nullptr for no limits and no device rules */

	const char *slice; /* with systemd */
	setting_list settings;
	struct device_policy devices;
	struct hierarchy *device_program; /* where that is attached, unless settings carry it */
};

/* Works out the cgroup at a cgroupsPath, and what to write in it. It makes nothing. */
[[nodiscard]] int limits_plan(struct container *container, const struct create_options *options,
                              const char *path, struct limits *limits);

/* Makes the v2 directory, and returns it for the first process to be born in; or -1 in `out`. */
[[nodiscard]] int limits_create_cradle(const struct limits *limits, int *out);

/* Makes the rest, while process `pid` waits. `*path` is to be sent to it with STEP_GO. */
[[nodiscard]] int limits_apply(struct container *container, struct limits *limits, pid_t pid,
                               const char **path);

/* In that process: waits for the message, and joins. */
[[nodiscard]] int limits_enter(struct container *container, struct cgroup *cgroup, int channel);

/* Hands the container's own cgroup to its user, if the config meets the spec's condition. */
[[nodiscard]] int limits_delegate(struct container *container);
