/*
 * A deny rule wins. Otherwise the allow rules that name the host most exactly decide, so that a
 * wildcard cannot undo the limits on one name. A secret's hosts count where no allow rule applies.
 */
#include "policy/match.h"

#include "policy/path.h"
#include "policy/rule.h"

/* What a rule without a port means in its list, or how the ports are to be ignored. */
enum ports {
	WEB_PORTS,
	TLS_PORT,
	ALL_PORTS,
	SOME_PORT,  /* any rule for the host will do */
	EVERY_PORT, /* only a rule that leaves no port out */
};

static bool covers_port(const struct rule *rule, uint16_t port, enum ports ports)
{
	if (ports == SOME_PORT)
		return true;
	if (ports == EVERY_PORT)
		return rule->first_port == 0 ||
		       (rule->first_port == 1 && rule->last_port == UINT16_MAX);
	if (rule->first_port != 0)
		return port >= rule->first_port && port <= rule->last_port;
	return ports == ALL_PORTS || port == HTTPS_PORT ||
	       (ports == WEB_PORTS && port == HTTP_PORT);
}

/* How exactly a rule names the target; 0 if it does not apply. */
static size_t closeness(const struct rule *rule, const struct target *target, enum ports ports)
{
	size_t length, suffix;

	if (!covers_port(rule, target->port, ports) ||
	    (rule->kind == RULE_ADDRESS) != !target->name)
		return 0;
	if (!target->name)
		return range_contains(&rule->range, &target->address) ? rule->range.bits + 1 : 0;
	if (rule->kind == RULE_NAME)
		return streq(rule->name, target->name) ? SIZE_MAX : 0;
	length = strlen(target->name);
	suffix = strlen(rule->name);
	return length > suffix && streq(target->name + length - suffix, rule->name) ? suffix + 1
	                                                                            : 0;
}

static const struct rule *closest(rule_list rules, const struct target *target, enum ports ports)
{
	const struct rule *best = nullptr;
	size_t most = 0;

	FOREACH (rule, rules) {
		const size_t found = closeness(rule, target, ports);

		/* Between equals the wider counts, since they add up. */
		if (found > most || (best && found == most && rule_limits_requests(best) &&
		                     !rule_limits_requests(rule))) {
			most = found;
			best = rule;
		}
	}
	return best;
}

static struct verdict refusal(const struct rule *rule, const char *reason)
{
	return (struct verdict){ .rule = rule ? rule->text : nullptr, .reason = reason };
}

static const struct rule *find_denial(const struct policy *policy, const struct target *target,
                                      enum ports ports)
{
	const struct target plain = { target->name, address_unwrap(&target->address),
		                      target->port };
	const struct rule *rule = closest(policy->network->deny, target, ports);

	return rule || target->name ? rule : closest(policy->network->deny, &plain, ports);
}

static struct verdict judge(const struct policy *policy, const struct target *target, bool lookup)
{
	const enum ports ports = lookup ? SOME_PORT : WEB_PORTS;
	const struct rule *rule = find_denial(policy, target, lookup ? EVERY_PORT : ALL_PORTS);

	if (rule)
		return refusal(rule, "a rule denies it");
	rule = closest(policy->network->allow, target, ports);
	FOREACH (secret, policy->secrets)
		if (!rule)
			rule = closest(secret->hosts, target, lookup ? SOME_PORT : TLS_PORT);
	if (!rule)
		return refusal(nullptr, "no rule allows it");
	if (policy->narrowed && !closest(policy->narrowed_to, target, ports))
		return refusal(nullptr, "the annotation agentbox.net.allow leaves it out");
	return (struct verdict){ true, rule->text, .by_request = rule_limits_requests(rule) };
}

struct verdict policy_judge_lookup(const struct policy *policy, const char *name)
{
	return judge(policy, &(struct target){ name }, true);
}

struct verdict policy_judge_connection(const struct policy *policy, const struct target *target)
{
	return judge(policy, target, false);
}

/* The rule that lets `target` be at an internal address. */
static const struct rule *find_exemption(const struct policy *policy, const struct target *target,
                                         const struct target *resolved)
{
	const struct rule *listed = closest(policy->network->allow, resolved, WEB_PORTS);

	if (listed && (!target->name || !rule_limits_requests(listed)))
		return listed;
	FOREACH (rule, policy->network->allow)
		FOREACH (range, rule->resolves_to)
			if (closeness(rule, target, WEB_PORTS) &&
			    range_contains(range, &resolved->address))
				return rule;
	FOREACH (secret, policy->secrets)
		if (!listed)
			listed = closest(secret->hosts, resolved, TLS_PORT);
	return target->name ? nullptr : listed;
}

struct verdict policy_judge_address(const struct policy *policy, const struct target *target,
                                    const struct in6_addr *resolved, bool is_own)
{
	const struct target numeric = { nullptr, *resolved, target->port };
	const struct rule *rule = find_denial(policy, &numeric, ALL_PORTS);

	if (rule)
		return refusal(rule, "a rule denies its address");
	if (!is_own && !address_class(resolved))
		return (struct verdict){ .allowed = true };
	rule = find_exemption(policy, target, &numeric);
	if (rule)
		return (struct verdict){ true, rule->text };
	return refusal(nullptr, is_own ? "it resolves to the host itself"
	                               : "it resolves to an internal address");
}

static bool allows_request(const struct rule *rule, const char *method,
                           const struct request_path *path)
{
	bool by_method = rule->methods.count == 0, by_path = rule->paths.count == 0;

	FOREACH (allowed, rule->methods)
		by_method |= streq(*allowed, method);
	FOREACH (pattern, rule->paths)
		by_path |= path && request_path_matches(path, *pattern);
	return by_method && by_path;
}

struct verdict policy_judge_request(const struct policy *policy, const struct target *target,
                                    const char *method, const char *path)
{
	const struct verdict connection = policy_judge_connection(policy, target);
	const struct rule *first = closest(policy->network->allow, target, WEB_PORTS);
	struct request_path forms;
	bool readable;

	if (!connection.by_request || !first)
		return connection;
	readable = request_path_read(path, &forms);
	FOREACH (rule, policy->network->allow)
		if (closeness(rule, target, WEB_PORTS) == closeness(first, target, WEB_PORTS) &&
		    allows_request(rule, method, readable ? &forms : nullptr))
			return (struct verdict){ true, rule->text, .by_request = true };
	return refusal(first, readable ? "no rule allows this method and path"
	                               : "its path is malformed or ambiguous");
}

bool secret_is_for(const struct policy_secret *secret, const struct target *target)
{
	return closest(secret->hosts, target, TLS_PORT);
}

bool policy_uses_proxy(const struct policy *policy, const struct target *target)
{
	const struct policy_proxy *proxy = policy->network->proxy;

	return proxy && !closest(proxy->except, target, ALL_PORTS);
}

bool policy_ends_tls(const struct policy *policy)
{
	if (policy->network)
		FOREACH (rule, policy->network->allow)
			if (rule_limits_requests(rule))
				return true;
	return policy->secrets.count > 0;
}
