/* A policy file; or else a rule, an annotation, a name and a request's path, all of the same bytes.
 */
#include <assert.h>

#include "fuzz.h"
#include "policy/match.h"
#include "policy/path.h"

/* The gateway must enforce the very policy that the runtime has read. */
static void check_policy(struct arena *arena, const struct policy *policy)
{
	const struct buffer text = policy_encode(arena, policy);
	struct policy decoded = {};

	assert(policy_decode(arena, text, &decoded) == 0);
	assert(streq(policy_encode(arena, &decoded).data, text.data));
	if (!policy->network)
		return;
	FOREACH (rule, policy->network->deny) {
		const struct target denied = { rule->name, rule->range.first,
			                       rule->first_port ? rule->first_port : 443 };

		assert(rule->kind == RULE_SUBDOMAIN ||
		       !policy_judge_connection(&decoded, &denied).allowed);
	}
	FOREACH (rule, policy->network->allow)
		(void)policy_judge_request(&decoded,
		                           &(struct target){ rule->name, rule->range.first, 443 },
		                           "GET", "/a/b/../c");
}

static void check_path(const char *text)
{
	struct request_path path, again;

	if (!request_path_read(text, &path))
		return;
	assert(path.resolved[0] == '/' && !strstr(path.resolved, "//"));
	assert(!text_has_word(path.resolved, "/", "..") && !text_has_word(path.resolved, "/", "."));
	if (!strpbrk(path.resolved, "%? #") && request_path_read(path.resolved, &again))
		assert(streq(again.resolved, path.resolved));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	autoarena struct arena arena = {};
	const struct buffer text = { memcpy(arena_alloc(&arena, size + 1, 1), data, size), size };
	struct pair annotation = { "agentbox.net.allow", text.data };
	struct policy policy = {}, narrowed = {};
	char name[POLICY_MAX_NAME + 1];
	struct in6_addr address;

	if (policy_parse(&arena, "fuzz", text, &policy) == 0)
		check_policy(&arena, &policy);
	if (policy_narrow(&arena, &narrowed, (pair_list){ &annotation, 1 }) == 0)
		check_policy(&arena, &narrowed);
	if (host_name_clean(text.data, size, name))
		assert(strlen(text.data) == size && !host_address_parse(name, &address));
	check_path(text.data);
	return 0;
}
