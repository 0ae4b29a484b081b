/* Annotations come from tenants and images, so each of these can only take something away. */
#include "policy/policy.h"

#include "base/error.h"

struct annotations {
	const char *isolation, *templates, *allow, *timeout;
};

static const struct field known[] = {
	OPTIONAL("agentbox.isolation", struct annotations, isolation),
	OPTIONAL("agentbox.templates", struct annotations, templates), /* vm/ reads these two */
	OPTIONAL("agentbox.net.allow", struct annotations, allow),
	OPTIONAL("agentbox.timeout", struct annotations, timeout),
	{ nullptr },
};

static int collect(pair_list all, struct annotations *out)
{
	FOREACH (annotation, all) {
		const struct field *field = known;
		const char **value;

		if (!text_after(annotation->key, "agentbox."))
			continue;
		while (field->name && !streq(field->name, annotation->key))
			field++;
		if (!field->name)
			return schema_refuse_key(known, annotation->key);
		value = (const char **)((char *)out + field->offset);
		if (*value)
			return fail(EINVAL, "%s appears twice", field->name);
		*value = annotation->value;
	}
	return 0;
}

static int narrow_network(struct arena *arena, struct policy *policy, const char *list)
{
	rule_list rules = {};

	if (strlen(list) > POLICY_MAX_SIZE)
		return fail(EFBIG, "is longer than %d bytes", POLICY_MAX_SIZE);
	for (char *rest = arena_printf(arena, "%s", list), *word;
	     (word = strsep(&rest, ", \t\r\n"));)
		if (*word)
			TRY(rule_parse(arena, word, LIST_APPEND(arena, rules)));
	if (policy->network) {
		policy->narrowed = true;
		policy->narrowed_to = rules;
	} else {
		policy->network = arena_alloc(arena, 1, sizeof(*policy->network));
		policy->network->allow = rules;
	}
	return 0;
}

int policy_narrow(struct arena *arena, struct policy *policy, pair_list annotations)
{
	struct annotations given = {};
	uint64_t timeout_ms = 0;

	if (collect(annotations, &given) < 0)
		return fail_within(-EINVAL, "annotations");
	if (given.allow && narrow_network(arena, policy, given.allow) < 0)
		return fail_within(-EINVAL, "annotations: agentbox.net.allow");
	if (given.timeout && parse_duration(given.timeout, &timeout_ms) < 0)
		return fail_within(-EINVAL, "annotations: agentbox.timeout");
	if (timeout_ms != 0 && (policy->timeout_ms == 0 || timeout_ms < policy->timeout_ms))
		policy->timeout_ms = timeout_ms;
	return 0;
}
