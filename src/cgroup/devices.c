#include "cgroup/devices.h"

#include "base/error.h"

static const struct device_rule always_allowed[] = {
	/* Making a node gives no access to it. */
	{ true, 'c', ANY_DEVICE, ANY_DEVICE, OCI_DEVICE_MKNOD },
	{ true, 'b', ANY_DEVICE, ANY_DEVICE, OCI_DEVICE_MKNOD },
	{ true, 'c', 1, 3, OCI_DEVICE_ANY_ACCESS },            /* null */
	{ true, 'c', 1, 5, OCI_DEVICE_ANY_ACCESS },            /* zero */
	{ true, 'c', 1, 7, OCI_DEVICE_ANY_ACCESS },            /* full */
	{ true, 'c', 1, 8, OCI_DEVICE_ANY_ACCESS },            /* random */
	{ true, 'c', 1, 9, OCI_DEVICE_ANY_ACCESS },            /* urandom */
	{ true, 'c', 5, 0, OCI_DEVICE_ANY_ACCESS },            /* tty */
	{ true, 'c', 5, 2, OCI_DEVICE_ANY_ACCESS },            /* ptmx */
	{ true, 'c', 136, ANY_DEVICE, OCI_DEVICE_ANY_ACCESS }, /* pts */
	{ true, 'c', 10, 200, OCI_DEVICE_ANY_ACCESS },         /* tun: VPN images rely on runc's */
};

static bool covers(const struct device_rule *wide, const struct device_rule *narrow)
{
	return wide->type == narrow->type &&
	       (wide->major == ANY_DEVICE || wide->major == narrow->major) &&
	       (wide->minor == ANY_DEVICE || wide->minor == narrow->minor);
}

static bool overlaps(const struct device_rule *a, const struct device_rule *b)
{
	return a->type == b->type && (a->access & b->access) &&
	       (a->major == ANY_DEVICE || b->major == ANY_DEVICE || a->major == b->major) &&
	       (a->minor == ANY_DEVICE || b->minor == ANY_DEVICE || a->minor == b->minor);
}

/* Keeps the list short: what a rule covers no longer counts, nor does one that changes nothing. */
static void add_rule(struct arena *arena, struct device_policy *policy, struct device_rule rule)
{
	bool matters = rule.allow != policy->allow_by_default;
	size_t kept = 0;

	FOREACH (earlier, policy->rules) {
		if (covers(&rule, earlier))
			earlier->access &= ~rule.access;
		matters |= overlaps(earlier, &rule);
		if (earlier->access != 0)
			policy->rules.items[kept++] = *earlier;
	}
	policy->rules.count = kept;
	if (matters)
		*LIST_APPEND(arena, policy->rules) = rule;
}

int device_policy_build(struct arena *arena, const struct oci_resources *resources,
                        struct device_policy *out)
{
	struct device_policy policy = {};

	if (resources->devices.count > MAX_DEVICE_RULES)
		return fail(E2BIG, "linux.resources.devices: more than the limit of %d rules",
		            MAX_DEVICE_RULES);
	FOREACH (entry, resources->devices) {
		struct device_rule rule = { entry->allow, 0, (int32_t)entry->major.value,
			                    (int32_t)entry->minor.value, entry->access };

		if (streq(entry->type, "a") && rule.major == ANY_DEVICE &&
		    rule.minor == ANY_DEVICE && rule.access == OCI_DEVICE_ANY_ACCESS) {
			policy = (struct device_policy){ .allow_by_default = rule.allow };
			continue;
		}
		for (const char *type = streq(entry->type, "a") ? "bc" : entry->type; *type;
		     type++) {
			rule.type = *type;
			add_rule(arena, &policy, rule);
		}
	}
	FOREACH_IN_TABLE (rule, always_allowed)
		add_rule(arena, &policy, *rule);
	*out = policy;
	return 0;
}

static const char *number_text(struct arena *arena, int32_t number)
{
	return number == ANY_DEVICE ? "*" : arena_printf(arena, "%d", number);
}

int device_policy_to_v1(struct arena *arena, const struct device_policy *policy,
                        struct hierarchy *hierarchy, setting_list *out)
{
	static const char *const files[] = { [false] = "devices.deny", [true] = "devices.allow" };

	/* A new cgroup allows what its parent does, and may not ask for more. */
	if (!policy->allow_by_default)
		*LIST_APPEND(arena, *out) =
			(struct setting){ hierarchy, "devices", files[false], "a" };
	FOREACH (rule, policy->rules) {
		const char *text = arena_printf(
			arena, "%c %s:%s %s%s%s", rule->type, number_text(arena, rule->major),
			number_text(arena, rule->minor), rule->access & OCI_DEVICE_READ ? "r" : "",
			rule->access & OCI_DEVICE_WRITE ? "w" : "",
			rule->access & OCI_DEVICE_MKNOD ? "m" : "");

		if (rule->allow == policy->allow_by_default)
			return fail(ENOTSUP,
			            "linux.resources.devices: cgroup v1 cannot %s \"%s\" "
			            "within a wider rule",
			            rule->allow ? "allow" : "deny", text);
		*LIST_APPEND(arena, *out) =
			(struct setting){ hierarchy, "devices", files[rule->allow], text };
	}
	return 0;
}
