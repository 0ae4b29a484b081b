/* However device_policy_build shortens a config's rules, the last one that matches decides. */
#include "cgroup/devices.h"

#include "check.h"

struct request {
	char type;
	int32_t major, minor;
	unsigned access; /* one kind */
};

/* Among them are devices that every container has, and in each list a number that no rule has. */
static const int32_t majors[] = { 1, 8, 136, 77 }, minors[] = { 3, 4, 77 };

static bool matches(int64_t rule, int32_t number)
{
	return rule == ANY_DEVICE || rule == number;
}

static bool config_allows(const struct oci_resources *resources, struct request request)
{
	const bool is_null = request.major == 1 && request.minor == 3;
	bool allowed = false;

	if (request.access == OCI_DEVICE_MKNOD ||
	    (request.type == 'c' && (is_null || request.major == 136)))
		return true;
	FOREACH (rule, resources->devices)
		if ((*rule->type == 'a' || *rule->type == request.type) &&
		    matches(rule->major.value, request.major) &&
		    matches(rule->minor.value, request.minor) && (rule->access & request.access))
			allowed = rule->allow;
	return allowed;
}

static bool policy_allows(const struct device_policy *policy, struct request request)
{
	bool allowed = policy->allow_by_default;

	FOREACH (rule, policy->rules)
		if (rule->type == request.type && matches(rule->major, request.major) &&
		    matches(rule->minor, request.minor) && (rule->access & request.access))
			allowed = rule->allow;
	return allowed;
}

static int64_t random_number(const int32_t *numbers, size_t count)
{
	return random_below(2) ? ANY_DEVICE : numbers[random_below(count - 1)];
}

static void check_random_rules(unsigned round)
{
	static const char *const types[] = { "a", "b", "c" };
	autoarena struct arena arena = {};
	struct oci_resources resources = {};
	struct device_policy policy;

	for (unsigned n = random_below(12); n > 0; n--) {
		struct oci_device_rule *rule = LIST_APPEND(&arena, resources.devices);

		rule->allow = random_below(2);
		rule->type = RANDOM_OF(types);
		rule->major.value = random_number(majors, ARRAY_SIZE(majors));
		rule->minor.value = random_number(minors, ARRAY_SIZE(minors));
		rule->access = random_below(2) ? OCI_DEVICE_ANY_ACCESS : 1 + random_below(7);
	}
	CHECK(device_policy_build(&arena, &resources, &policy) == 0);
	FOREACH_IN_TABLE (major, majors) {
		FOREACH_IN_TABLE (minor, minors) {
			for (unsigned i = 0; i < 6; i++) {
				const struct request r = { "bc"[i % 2], *major, *minor,
					                   1U << i / 2 };

				CHECK_THAT(policy_allows(&policy, r) ==
				                   config_allows(&resources, r),
				           "round %u: %c %d:%d, access %u", round, r.type, r.major,
				           r.minor, r.access);
			}
		}
	}
}

static void check_limit(void)
{
	autoarena struct arena arena = {};
	struct oci_resources resources = {};
	struct device_policy policy;

	for (int i = 0; i <= MAX_DEVICE_RULES; i++)
		*LIST_APPEND(&arena, resources.devices) = (struct oci_device_rule){
			true, "b", { 8 }, { i }, .access = OCI_DEVICE_READ
		};
	CHECK_FAILS(device_policy_build(&arena, &resources, &policy), E2BIG, "4096 rules");
	resources.devices.count--;
	CHECK(device_policy_build(&arena, &resources, &policy) == 0);
}

int main(void)
{
	for (unsigned round = 0; round < 20000; round++)
		check_random_rules(round);
	check_limit();
	return 0;
}
