#include <stdio.h>

#include "base/error.h"
#include "base/log.h"
#include "cli/verb.h"
#include "policy/match.h"
#include "policy/stored.h"
#include "policy/trust.h"

enum {
	EXIT_DENIED = 1,
	EXIT_INVALID = 2,
};

struct policy_flags {
	const char *method, *path, *address;
};

/* Secrets are often absent, or unreadable, where a policy is written. */
static int check_files(struct arena *arena, const struct policy *policy)
{
	const struct oci_seccomp *profile;
	const char *certificates;

	TRY(policy_load_profile(arena, policy, nullptr, &profile));
	if (policy->network)
		FOREACH (path, policy->network->extra_cas)
			TRY(trust_read_extra(arena, *path, &certificates));
	FOREACH (secret, policy->secrets)
		if (access(secret->file, F_OK) < 0 && errno == ENOENT)
			log_warning("the secret %s: %s does not exist", secret->env, secret->file);
	return 0;
}

static int parse_target(struct arena *arena, const char *text, struct target *out)
{
	enum {
		SINGLE_ADDRESS = 128
	};
	struct rule rule;

	TRY(rule_parse(arena, text, &rule));
	if (rule.first_port == 0 || rule.first_port != rule.last_port ||
	    rule.kind == RULE_SUBDOMAIN ||
	    (rule.kind == RULE_ADDRESS && rule.range.bits != SINGLE_ADDRESS))
		return fail(EINVAL, "\"%s\" is not one host and one port, such as example.com:443",
		            text);
	*out = (struct target){ rule.name, rule.range.first, rule.first_port };
	return 0;
}

/* Returns whether it allows. */
static bool print_verdict(const char *subject, struct verdict verdict)
{
	printf("%s: %s", subject, verdict.allowed ? "allowed" : "denied");
	if (verdict.reason)
		printf(": %s", verdict.reason);
	if (verdict.rule)
		printf(" (rule %s)", verdict.rule);
	printf("\n");
	return verdict.allowed;
}

static int explain(const struct invocation *call, const struct policy *policy, const char *text)
{
	const struct policy_flags *flags = call->flags;
	const char *method = flags->method ? flags->method : "GET";
	const char *path = flags->path ? flags->path : "/";
	struct in6_addr resolved;
	struct verdict verdict;
	struct target target;

	TRY(parse_target(call->arena, text, &target));
	if (flags->address && !host_address_parse(flags->address, &resolved))
		return fail(EINVAL, "--address: \"%s\" is not an address", flags->address);
	if (!policy->network) {
		printf("%s: allowed: the policy has no network section\n", text);
		return 0;
	}
	verdict = policy_judge_connection(policy, &target);
	if (!print_verdict(text, verdict) ||
	    (flags->address &&
	     !print_verdict(flags->address,
	                    policy_judge_address(policy, &target, &resolved, false))))
		return EXIT_DENIED;
	if (!flags->method && !flags->path && verdict.by_request)
		printf("only for some requests: ask with --method and --path\n");
	if ((flags->method || flags->path) &&
	    !print_verdict(arena_printf(call->arena, "%s %s", method, path),
	                   policy_judge_request(policy, &target, method, path)))
		return EXIT_DENIED;
	FOREACH (secret, policy->secrets)
		if (secret_is_for(secret, &target))
			printf("gets the secret %s\n", secret->env);
	if (policy_uses_proxy(policy, &target))
		printf("goes through the proxy %s\n", policy->network->proxy->url);
	return 0;
}

static int check(const struct invocation *call)
{
	const struct policy_flags *flags = call->flags;
	const char *const *operands = call->operands.items;
	struct policy policy = {};

	if (!streq(operands[0], "check"))
		return fail(EINVAL, "unknown command \"policy %s\": there is only \"policy check\"",
		            operands[0]);
	TRY(policy_load(call->arena, operands[1], &policy));
	if (check_files(call->arena, &policy) < 0)
		return fail_within(-EINVAL, "%s", operands[1]);
	if (operands[2])
		return explain(call, &policy, operands[2]);
	if (flags->method || flags->path || flags->address)
		return fail(EINVAL, "--method, --path and --address need a HOST:PORT");
	printf("%s: valid\n", operands[1]);
	return 0;
}

static const struct flag policy_flags[] = {
	FLAG("method", 0, struct policy_flags, method, "METHOD", "judge an HTTP request too"),
	FLAG("path", 0, struct policy_flags, path, "PATH", "that request's path"),
	FLAG("address", 0, struct policy_flags, address, "ADDRESS",
	     "judge HOST as if it resolved to ADDRESS"),
	{ nullptr },
};

const struct verb verb_policy = {
	.name = "policy",
	.operands = "check FILE [HOST:PORT]",
	.summary = "Check a policy, and say which rule decides a connection",
	.min_operands = 2,
	.max_operands = 3,
	.flags = policy_flags,
	.flags_size = sizeof(struct policy_flags),
	.failure_status = EXIT_INVALID,
	.run = check,
};
