/* The spec's resources as values for cgroup files, in the terms of each controller's version. */
#pragma once

#include "cgroup/cgroup.h"

struct setting {
	struct hierarchy *hierarchy;
	const char *field; /* in linux.resources */
	const char *file, *value;
	const char *other_file, *other_value; /* for kernels that lack `file` */
	bool optional;                        /* nothing goes unenforced if the file is missing */
};
typedef LIST(struct setting) setting_list;

/* Covers all but the device rules. Fails, by name, on a limit that this cgroup cannot hold. */
[[nodiscard]] int settings_from_resources(struct arena *arena, const struct cgroup *cgroup,
                                          const struct oci_resources *resources, setting_list *out);

[[nodiscard]] int settings_write(setting_list settings);
