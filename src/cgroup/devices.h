/* Which devices a container may use: a list for cgroup v1, and an eBPF program for v2. */
#pragma once

#include "cgroup/settings.h"

enum {
	ANY_DEVICE = -1,
	MAX_DEVICE_RULES = 4096
};

struct device_rule {
	bool allow;
	char type; /* 'b' or 'c' */
	int32_t major, minor;
	unsigned access;
};

/* For each kind of access, the last rule that matches decides. */
struct device_policy {
	bool allow_by_default;
	LIST(struct device_rule) rules;
};

/* The config's rules, from "deny all", and then the devices that every container has. */
[[nodiscard]] int device_policy_build(struct arena *arena, const struct oci_resources *resources,
                                      struct device_policy *out);

/* Appends the policy as settings. v1 cannot express an exception to an exception. */
[[nodiscard]] int device_policy_to_v1(struct arena *arena, const struct device_policy *policy,
                                      struct hierarchy *hierarchy, setting_list *out);

[[nodiscard]] int device_policy_attach(const struct device_policy *policy,
                                       struct hierarchy *hierarchy);
