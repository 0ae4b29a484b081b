#include "sandbox/rules.h"

#include <ctype.h>

#include "base/error.h"
#include "policy/trust.h"
#include "sandbox/files.h"
#include "sandbox/words.h"

#define LOOPBACK "127.0.0.1"

void rules_close(struct rules *rules)
{
	FOREACH (fd, rules->held)
		fd_close(fd);
}

static struct policy_network *network_of(struct arena *arena, struct policy *policy)
{
	if (!policy->network)
		policy->network = arena_alloc(arena, 1, sizeof(*policy->network));
	return policy->network;
}

static int hold(struct arena *arena, struct rules *rules, const char *value, const char **path)
{
	const int fd = fd_in_memory(value, strlen(value));

	TRY(fd);
	*LIST_APPEND(arena, rules->held) = fd;
	*path = arena_printf(arena, "/proc/%d/fd/%d", getpid(), fd);
	return 0;
}

static int add_allowed(struct arena *arena, struct rules *rules, const char *text)
{
	struct policy_network *network = network_of(arena, &rules->policy);
	const string_list hosts = words_split(arena, text, ",");

	FOREACH (host, hosts)
		TRY(rule_parse(arena, *host, LIST_APPEND(arena, network->allow)));
	return 0;
}

/* The text is not repeated in an error, in case someone has put the value there. */
static int add_secret(struct arena *arena, struct rules *rules, const char *text)
{
	const size_t length = strcspn(text, "=");
	const char *name = arena_strndup(arena, text, length), *file;

	if (!text[length])
		return fail(EINVAL, "write NAME=HOST, where the variable NAME holds the secret");
	if (!is_set(getenv(name)))
		return fail(EINVAL, "the variable %s is not set", name);
	TRY(hold(arena, rules, getenv(name), &file));
	network_of(arena, &rules->policy); /* or every host would be allowed */
	return policy_add_secret(arena, &rules->policy, name, file,
	                         words_split(arena, text + length + 1, ","));
}

/* PORT, or HOST_PORT:SANDBOX_PORT. */
static int add_forward(struct arena *arena, struct rules *rules, const char *text, bool inward)
{
	const char *colon = strchrnul(text, ':');
	uint64_t outside, inside;

	if (parse_unsigned(arena_strndup(arena, text, (size_t)(colon - text)), UINT16_MAX,
	                   &outside) < 0 ||
	    parse_unsigned(*colon ? colon + 1 : text, UINT16_MAX, &inside) < 0 || outside == 0 ||
	    inside == 0)
		return fail(EINVAL, "\"%s\" is not PORT or HOST_PORT:SANDBOX_PORT, from 1 to 65535",
		            text);
	network_of(arena, &rules->policy);
	*LIST_APPEND(arena, rules->policy.forwards) =
		(struct policy_forward){ inward, LOOPBACK, (uint16_t)outside, (uint16_t)inside };
	return 0;
}

static int add_published(struct arena *arena, struct rules *rules, const char *text)
{
	return add_forward(arena, rules, text, true);
}

static int add_host_port(struct arena *arena, struct rules *rules, const char *text)
{
	return add_forward(arena, rules, text, false);
}

static const char *first_set(const char *const *names)
{
	for (; *names; names++)
		if (is_set(getenv(*names)))
			return getenv(*names);
	return nullptr;
}

static char *percent_decoded(struct arena *arena, const char *text, size_t length)
{
	char *copy = arena_strndup(arena, text, length), *end = copy;

	for (const char *at = copy; *at; end++)
		if (*at == '%' && isxdigit((unsigned char)at[1]) &&
		    isxdigit((unsigned char)at[2])) {
			*end = (char)strtol((char[]){ at[1], at[2], '\0' }, nullptr, 16);
			at += 3;
		} else {
			*end = *at++;
		}
	*end = '\0';
	return copy;
}

/* As curl reads no_proxy: a name stands for those below it too. What is no host is passed over. */
static void add_exceptions(struct arena *arena, const char *text, rule_list *except)
{
	const string_list entries = words_split(arena, text, ", ");
	struct rule rule;

	FOREACH (entry, entries) {
		const char *host = *entry + (streq(*entry, "*") ? 0 : strspn(*entry, "*."));

		if (rule_parse(arena, host, &rule) < 0 &&
		    rule_parse(arena, arena_printf(arena, "[%s]", host), &rule) < 0)
			continue;
		*LIST_APPEND(arena, *except) = rule;
		if (rule.kind == RULE_NAME &&
		    rule_parse(arena, arena_printf(arena, "*.%s", host), &rule) == 0)
			*LIST_APPEND(arena, *except) = rule;
	}
}

static int add_proxy(struct arena *arena, struct rules *rules, const char *url)
{
	const char *exceptions = first_set((const char *[]){ "no_proxy", "NO_PROXY", nullptr });
	struct policy_proxy *proxy = arena_alloc(arena, 1, sizeof(*proxy));
	const char *place = strstr(url, "://") ? text_after(url, "http://") : url;
	const char *at = place ? strrchr(place, '@') : nullptr;
	struct rule rule;

	if (at) {
		TRY(hold(arena, rules, percent_decoded(arena, place, (size_t)(at - place)),
		         &proxy->credentials_file));
		place = at + 1;
	}
	place = place ? arena_strndup(arena, place, strcspn(place, "/")) : "";
	if (rule_parse(arena, place, &rule) < 0)
		return fail(EINVAL,
		            "the proxy in https_proxy or http_proxy is not http://HOST:PORT");
	proxy->url = arena_printf(arena, "http://%s%s", place, rule.first_port ? "" : ":80");
	proxy->host = rule.kind == RULE_NAME ? rule.name : rule.range.text;
	proxy->port = rule.first_port ? rule.first_port : 80;
	add_exceptions(arena, exceptions ? exceptions : "", &proxy->except);
	rules->policy.network->proxy = proxy;
	return 0;
}

static int parse_count(const char *text, uint64_t *count)
{
	return parse_unsigned(text, INT32_MAX, count);
}

/* A flag can lower what the policy's file says, but not raise it. */
static int add_limits(const struct sandbox_options *options, struct policy *policy)
{
	const struct {
		const char *flag, *text;
		int (*parse)(const char *text, uint64_t *out);
		uint64_t *limit;
	} limits[] = {
		{ "memory", options->memory, parse_size, &policy->limits.memory },
		{ "cpus", options->cpus, parse_cpus, &policy->limits.millicpus },
		{ "pids", options->pids, parse_count, &policy->limits.pids },
		{ "timeout", options->timeout, parse_duration, &policy->timeout_ms },
	};

	FOREACH_IN_TABLE (each, limits) {
		uint64_t value;

		if (!each->text)
			continue;
		if (each->parse(each->text, &value) < 0)
			return fail_within(-EINVAL, "--%s", each->flag);
		if (value == 0)
			return fail(EINVAL, "--%s: has to be above 0", each->flag);
		if (*each->limit == 0 || value < *each->limit)
			*each->limit = value;
	}
	return 0;
}

int rules_build(const struct project *project, const struct sandbox_options *options,
                struct rules *out)
{
	const struct {
		const char *flag;
		string_list values;
		int (*add)(struct arena *arena, struct rules *rules, const char *text);
	} lists[] = {
		{ "allow", options->allow, add_allowed },
		{ "secret", options->secrets, add_secret },
		{ "publish", options->publish, add_published },
		{ "host-port", options->host_ports, add_host_port },
	};
	const char *proxy = first_set((const char *[]){ "https_proxy", "HTTPS_PROXY", "http_proxy",
	                                                "HTTP_PROXY", nullptr });
	struct arena *arena = project->arena;
	struct policy *policy = &out->policy;

	if (options->policy)
		TRY(policy_load(arena, options->policy, policy));
	if (options->vm)
		policy->isolation = ISOLATION_VM;
	TRY(add_limits(options, policy));
	FOREACH_IN_TABLE (list, lists)
		FOREACH (value, list->values)
			if (list->add(arena, out, *value) < 0)
				return fail_within(-EINVAL, "--%s", list->flag);
	if (!proxy || !policy->network || policy->network->proxy ||
	    policy->network->allow.count + policy->secrets.count == 0)
		return 0;
	return add_proxy(arena, out, proxy);
}

void rules_complete(struct arena *arena, struct rules *rules, struct settings *settings,
                    const char *audit)
{
	struct policy *policy = &rules->policy;
	struct stat info;

	if (policy->network && policy_ends_tls(policy)) {
		FOREACH (path, settings->authorities)
			*LIST_APPEND(arena, policy->network->extra_cas) = *path;
		/* A cafile in .npmrc would count for more than the policy's variables. */
		*LIST_APPEND(arena, settings->env) = "npm_config_cafile=" TRUST_INSIDE;
	}
	if (policy->audit && stat(policy->audit, &info) == 0)
		rules->audit_start = info.st_size;
	if (!policy->audit && (policy->network || policy->timeout_ms > 0))
		policy->audit = audit;
}
