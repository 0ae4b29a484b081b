/*
 * cgroup v1's device rules as DevicePolicy and DeviceAllow. Without them, systemd would allow
 * every device each time that it rewrites the cgroup.
 */
#pragma once

#include "base/memory.h"
#include "libexec/systemd/manager.h"

struct device_rule {
	const char *pattern; /* as DeviceAllow spells it */
	unsigned access;     /* a bit for each letter of "rwm" */
};

/* The zero value leaves the unit's rules alone. */
struct device_rules {
	const char *policy;
	LIST(struct device_rule) allowed;
};

/* Does to `rules` what writing `line` to devices.allow or devices.deny does to a cgroup. */
[[nodiscard]] int device_rules_apply(struct arena *arena, struct device_rules *rules, bool allow,
                                     const char *line);

[[nodiscard]] int device_rules_append(struct device_rules *rules, sd_bus_message *message);
