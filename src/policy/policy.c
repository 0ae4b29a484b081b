#include "policy/policy.h"

#include <inttypes.h>

#include "base/error.h"
#include "policy/rule.h"

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define DIGITS "0123456789"

enum {
	MAX_SECRETS = 64,
	MAX_VARIABLE_LENGTH = 128,
	MAX_PIDS = 1 << 22, /* the kernel's */
	MIN_MEMORY = 1 << 20,
};

/* Engines run the runtime in directories of their own, so a relative path would mean nothing. */
static int check_absolute(const char *path)
{
	return path[0] == '/' ? 0 : fail(EINVAL, "\"%.256s\" is not an absolute path", path);
}

static int finish_path(struct arena *, void *, const struct json *source)
{
	return check_absolute(source->text);
}

static const struct schema path_schema = { SCHEMA_STRING, sizeof(char *), .finish = finish_path };

static int finish_proxy(struct arena *arena, void *value, const struct json *)
{
	struct policy_proxy *proxy = value;
	const char *place = text_after(proxy->url, "http://");
	const size_t length = place ? strcspn(place, "/") : 0;
	struct rule rule;

	/* The policy is copied to the container's state, where no password belongs. */
	if (strchr(proxy->url, '@'))
		return fail(EINVAL,
		            "url: put USER:PASSWORD in a file, and name it in credentialsFile");
	if (!place || (place[length] && place[length + 1]) ||
	    rule_parse(arena, arena_strndup(arena, place, length), &rule) < 0 ||
	    rule.kind == RULE_SUBDOMAIN || rule.first_port == 0 ||
	    rule.first_port != rule.last_port)
		return fail(EINVAL, "url: \"%.256s\" is not http://HOST:PORT", proxy->url);
	proxy->host = rule.kind == RULE_NAME ? rule.name : rule.range.text;
	proxy->port = rule.first_port;
	return 0;
}

static const struct field proxy_fields[] = {
	REQUIRED("url", struct policy_proxy, url),
	OPTIONAL_AS("credentialsFile", struct policy_proxy, credentials_file, &path_schema),
	OPTIONAL_AS("except", struct policy_proxy, except, LIST_OF(&plain_rule_schema)),
	{ nullptr },
};
static const struct schema proxy_schema =
	STRICT_OBJECT_OF(struct policy_proxy, proxy_fields, finish_proxy);

static const struct field network_fields[] = {
	OPTIONAL_AS("allow", struct policy_network, allow, LIST_OF(&allow_rule_schema)),
	OPTIONAL_AS("deny", struct policy_network, deny, LIST_OF(&plain_rule_schema)),
	OPTIONAL_AS("proxy", struct policy_network, proxy, POINTER_TO(&proxy_schema)),
	OPTIONAL_AS("extraCAs", struct policy_network, extra_cas, LIST_OF(&path_schema)),
	{ nullptr },
};
static const struct schema network_schema =
	STRICT_OBJECT_OF(struct policy_network, network_fields, nullptr);

static int finish_secret(struct arena *arena, void *value, const struct json *)
{
	struct policy_secret *secret = value;
	const char *env = secret->env;

	if (strspn(env, LETTERS "_") == 0 || env[strspn(env, LETTERS DIGITS "_")] ||
	    strlen(env) > MAX_VARIABLE_LENGTH)
		return fail(EINVAL, "env: \"%.64s\" is not the name of a variable", env);
	if (check_absolute(secret->file) < 0)
		return fail_within(-EINVAL, "file");
	if (secret->hosts.count == 0)
		return fail(EINVAL, "hosts: is empty: name the hosts that may see %s", env);
	FOREACH (host, secret->hosts)
		if (host->kind == RULE_SUBDOMAIN && !*host->name)
			return fail(EINVAL, "hosts: \"*\" would give %s to anyone", env);
	/* It is worth nothing outside its sandbox, so it need not be hard to guess. */
	secret->placeholder = arena_printf(arena, "agentbox-%s-placeholder", env);
	return 0;
}

static const struct field secret_fields[] = {
	REQUIRED("env", struct policy_secret, env),
	REQUIRED("file", struct policy_secret, file),
	REQUIRED_AS("hosts", struct policy_secret, hosts, LIST_OF(&plain_rule_schema)),
	{ nullptr },
};
static const struct schema secret_schema =
	STRICT_OBJECT_OF(struct policy_secret, secret_fields, finish_secret);

static int settle_secrets(struct arena *arena, struct policy *policy)
{
	if (policy->secrets.count > MAX_SECRETS)
		return fail(EINVAL, "secrets: there are more than %d", MAX_SECRETS);
	FOREACH (secret, policy->secrets)
		for (const struct policy_secret *other = policy->secrets.items; other < secret;
		     other++)
			if (streq(other->env, secret->env))
				return fail(EINVAL, "secrets: %s appears twice", secret->env);
	if (policy->secrets.count == 0 || policy->network)
		return 0;
	/* Only the gateway can put a secret in, so it has to carry everything. */
	policy->network = arena_alloc(arena, 1, sizeof(*policy->network));
	return rule_parse(arena, "*:*", LIST_APPEND(arena, policy->network->allow));
}

int policy_add_secret(struct arena *arena, struct policy *policy, const char *env, const char *file,
                      string_list hosts)
{
	struct policy_secret secret = { env, file };

	FOREACH (host, hosts)
		TRY(rule_parse(arena, *host, LIST_APPEND(arena, secret.hosts)));
	TRY(finish_secret(arena, &secret, nullptr));
	*LIST_APPEND(arena, policy->secrets) = secret;
	return settle_secrets(arena, policy);
}

/* A quantity is a number or a string. It is held as a uint64_t, where 0 is "left out". */
static int expect_quantity(const struct json *source)
{
	return source->type == JSON_NUMBER || source->type == JSON_STRING
	               ? 0
	               : fail(EINVAL, "expected a number or a string");
}

static int read_memory(struct arena *, void *value, const struct json *source)
{
	TRY(expect_quantity(source));
	TRY(parse_size(source->text, value));
	if (*(uint64_t *)value < MIN_MEMORY)
		return fail(EINVAL, "%.64s is less than 1m: is a unit missing?", source->text);
	return 0;
}

static int read_cpus(struct arena *, void *value, const struct json *source)
{
	TRY(expect_quantity(source));
	return parse_cpus(source->text, value);
}

static int read_pids(struct arena *, void *value, const struct json *source)
{
	TRY(expect_quantity(source));
	TRY(parse_unsigned(source->text, MAX_PIDS, value));
	return *(uint64_t *)value == 0 ? fail(EINVAL, "is 0: leave it out for no limit") : 0;
}

static int read_timeout(struct arena *, void *value, const struct json *source)
{
	TRY(expect_quantity(source));
	return parse_duration(source->text, value);
}

static void write_count(struct json_writer *out, const char *key, const void *value)
{
	if (*(const uint64_t *)value != 0)
		json_put_unsigned(out, key, *(const uint64_t *)value);
}

static void write_cpus(struct json_writer *out, const char *key, const void *value)
{
	const uint64_t millicpus = *(const uint64_t *)value;
	autofree char *text =
		xasprintf("%" PRIu64 ".%03" PRIu64, millicpus / 1000, millicpus % 1000);

	if (millicpus != 0)
		json_put_string(out, key, text);
}

static void write_timeout(struct json_writer *out, const char *key, const void *value)
{
	autofree char *text = xasprintf("%" PRIu64 "ms", *(const uint64_t *)value);

	if (*(const uint64_t *)value != 0)
		json_put_string(out, key, text);
}

/* clang-format off */
#define QUANTITY(read, write) \
	&(const struct schema){ SCHEMA_IGNORED, sizeof(uint64_t), .finish = (read), .encode = (write) }
/* clang-format on */

static const struct field limits_fields[] = {
	OPTIONAL_AS("memory", struct policy_limits, memory, QUANTITY(read_memory, write_count)),
	OPTIONAL_AS("cpus", struct policy_limits, millicpus, QUANTITY(read_cpus, write_cpus)),
	OPTIONAL_AS("pids", struct policy_limits, pids, QUANTITY(read_pids, write_count)),
	{ nullptr },
};
static const struct schema limits_schema =
	STRICT_OBJECT_OF(struct policy_limits, limits_fields, nullptr);

static int finish_policy(struct arena *arena, void *value, const struct json *)
{
	struct policy *policy = value;
	const char *profile = policy->seccomp;

	if (profile && profile[0] != '/' &&
	    (!*profile || profile[strspn(profile, LETTERS DIGITS "-")]))
		return fail(EINVAL,
		            "seccomp: \"%.256s\" is not a profile's name or an absolute path",
		            profile);
	return settle_secrets(arena, policy);
}

static const struct name isolations[] = {
	{ "namespace", ISOLATION_ANY },
	{ "vm", ISOLATION_VM },
	{ nullptr },
};

static const struct field policy_fields[] = {
	OPTIONAL_AS("isolation", struct policy, isolation, NAME_IN(isolations)),
	OPTIONAL_AS("templates", struct policy, templates, &schema_maybe_bool),
	OPTIONAL_AS("network", struct policy, network, POINTER_TO(&network_schema)),
	OPTIONAL_AS("secrets", struct policy, secrets, LIST_OF(&secret_schema)),
	OPTIONAL_AS("limits", struct policy, limits, &limits_schema),
	OPTIONAL("seccomp", struct policy, seccomp),
	OPTIONAL_AS("timeout", struct policy, timeout_ms, QUANTITY(read_timeout, write_timeout)),
	OPTIONAL_AS("audit", struct policy, audit, &path_schema),
	{ nullptr },
};
static const struct schema file_schema =
	STRICT_OBJECT_OF(struct policy, policy_fields, finish_policy);

static const struct field forward_fields[] = {
	REQUIRED("inward", struct policy_forward, inward),
	REQUIRED("hostAddress", struct policy_forward, host_address),
	REQUIRED("hostPort", struct policy_forward, host_port),
	REQUIRED("sandboxPort", struct policy_forward, sandbox_port),
	{ nullptr },
};
static const struct schema forward_schema =
	STRICT_OBJECT_OF(struct policy_forward, forward_fields, nullptr);

static const struct field whole_fields[] = {
	{ "file", 0, &file_schema, true },
	REQUIRED("narrowed", struct policy, narrowed),
	REQUIRED_AS("narrowedTo", struct policy, narrowed_to, LIST_OF(&plain_rule_schema)),
	REQUIRED_AS("forwards", struct policy, forwards, LIST_OF(&forward_schema)),
	{ nullptr },
};
static const struct schema whole_schema = STRICT_OBJECT_OF(struct policy, whole_fields, nullptr);

int policy_parse(struct arena *arena, const char *file, struct buffer text, struct policy *out)
{
	return schema_parse(arena, &file_schema, file, text, out);
}

int policy_load(struct arena *arena, const char *path, struct policy *out)
{
	struct buffer text;

	TRY(file_read(arena, AT_FDCWD, path, POLICY_MAX_SIZE, &text));
	return policy_parse(arena, path, text, out);
}

struct buffer policy_encode(struct arena *arena, const struct policy *policy)
{
	return schema_print(arena, &whole_schema, policy);
}

int policy_decode(struct arena *arena, struct buffer text, struct policy *out)
{
	return schema_parse(arena, &whole_schema, "the recorded policy", text, out);
}

int policy_receive(struct arena *arena, int fd, struct policy *out)
{
	struct buffer text;

	lseek(fd, 0, SEEK_SET);
	TRY(fd_read_all(arena, fd, JSON_MAX_SIZE, &text));
	return policy_decode(arena, text, out);
}
