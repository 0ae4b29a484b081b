/* The policy's grammar and its verdicts. Nothing here opens a socket. */
#include "check.h"
#include "policy/ceilings.h"
#include "policy/match.h"
#include "policy/path.h"

static struct arena arena;

/* The tests write ' for ", to be legible. */
static int parse(const char *text, struct policy *out)
{
	char *json = arena_printf(&arena, "%s", text);

	for (char *quote = json; (quote = strchr(quote, '\''));)
		*quote = '"';
	*out = (struct policy){};
	return policy_parse(&arena, "test.json", (struct buffer){ json, strlen(json) }, out);
}

/* By way of its recorded form, which is what the gateway reads. */
static struct policy policy_of(const char *text)
{
	struct policy parsed, decoded = {};

	CHECK(parse(text, &parsed) == 0);
	CHECK(policy_decode(&arena, policy_encode(&arena, &parsed), &decoded) == 0);
	return decoded;
}

static struct in6_addr address_of(const char *text)
{
	struct in6_addr address;

	CHECK_THAT(host_address_parse(text, &address), "%s", text);
	return address;
}

static struct target target_of(const char *text)
{
	struct rule rule;

	CHECK(rule_parse(&arena, text, &rule) == 0);
	return (struct target){ rule.name, rule.range.first, rule.first_port };
}

/* Each word is "+HOST:PORT" or "-HOST:PORT", with "@ADDRESS" for what the name resolves to. */
static void expect(const struct policy *policy, const char *words)
{
	for (char *rest = arena_printf(&arena, "%s", words), *word; (word = strsep(&rest, " "));) {
		const char *host = strsep(&word, "@");
		const struct target target = target_of(host + 1);
		bool allowed = policy_judge_connection(policy, &target).allowed;

		if (word) {
			const struct in6_addr resolved = address_of(word);

			CHECK_THAT(allowed, "%s", host);
			allowed = policy_judge_address(policy, &target, &resolved, false).allowed;
		}
		CHECK_THAT(allowed == (*host == '+'), "%s %s", host, word ? word : "");
	}
}

static void test_refusals(void)
{
	static const struct pair cases[] = {
		{ "{'netwrok': {}}", "did you mean \"network\"?" },
		{ "{'Network': {}}", "did you mean \"network\"?" },
		{ "{'network': {'alow': []}}",
		  "network: unknown key \"alow\": did you mean \"allow\"?" },
		{ "{'limits': {'zzz': 1}}", "the keys are memory, cpus, pids" },
		{ "{'network': null}", "network: expected an object, found null" },
		{ "{'network': {}, 'network': {}}", "appears twice" },
		{ "[]", "expected an object" },
		{ "{'narrowed': false}", "unknown key" },
		{ "{'network': {'allow': 'a.test'}}", "expected an array" },
		{ "{'network': {'allow': ['a.test', 'https://b.test']}}",
		  "allow[1]: \"https://b.test\"" },
		{ "{'network': {'allow': ['a.test\\u0000.b.test']}}", "NUL" },
		{ "{'network': {'allow': [{'host': 'a.test', 'method': []}]}}", "\"methods\"?" },
		{ "{'network': {'allow': [{'host': 'a.test', 'methods': []}]}}",
		  "methods: is empty" },
		{ "{'network': {'allow': [{'host': 'a.test', 'methods': ['get']}]}}", "capitals" },
		{ "{'network': {'allow': [{'host': 'a.test', 'paths': ['x']}]}}", "not a path" },
		{ "{'network': {'allow': [{'host': 'a.test', 'paths': ['/a/../b']}]}}",
		  "write \"/b\"" },
		{ "{'network': {'allow': [{'host': '10.0.0.1', 'resolvesTo': ['10.0.0.0/8']}]}}",
		  "only a name" },
		{ "{'network': {'deny': [{'host': 'a.test'}]}}", "expected a string" },
		{ "{'network': {'proxy': {'url': 'http://me:pw@p.test:1'}}}", "credentialsFile" },
		{ "{'network': {'proxy': {'url': 'p.test:1'}}}", "http://HOST:PORT" },
		{ "{'network': {'proxy': {'url': 'http://10.0.0.0:1/8'}}}", "http://HOST:PORT" },
		{ "{'network': {'proxy': {'url': 'http://[fd00::/8]:1'}}}", "http://HOST:PORT" },
		{ "{'network': {'extraCAs': ['ca.pem']}}", "absolute" },
		{ "{'secrets': [{'env': 'A', 'file': '/a', 'hosts': []}]}", "hosts: is empty" },
		{ "{'secrets': [{'env': 'A', 'file': '/a', 'hosts': ['*']}]}", "anyone" },
		{ "{'secrets': [{'env': 'A=B', 'file': '/a', 'hosts': ['a.test']}]}", "variable" },
		{ "{'limits': {'memory': 512}}", "is a unit missing?" },
		{ "{'limits': {'memory': '-1'}}", "not a size" },
		{ "{'limits': {'cpus': 0}}", "number of CPUs" },
		{ "{'limits': {'pids': 0}}", "leave it out" },
		{ "{'timeout': 10}", "not a duration" },
		{ "{'timeout': '0s'}", "not between" },
		{ "{'seccomp': '../agent'}", "profile's name" },
		{ "{'isolation': 'kvm'}", "unknown value" },
	};
	static const char bad_rules[] =
		"|.|a..b|*a.test|a.*.test|*.|a b|a.test:|a.test:0|a.test:65536|"
		"a.test:9-8|a.test:http|::1|[::1|[::1]x|[1.2.3.4]|127.1|0x7f000001|"
		"a.0x1|1.2.3.4/33|10.0.0.1/8|010.0.0.1|b\xc3\xbc.test|a.test/x";
	struct policy policy;
	struct rule rule;

	FOREACH_IN_TABLE (each, cases)
		CHECK_THAT(parse(each->key, &policy) < 0 && strstr(error_text(), each->value) &&
		                   text_after(error_text(), "test.json: "),
		           "%s", each->key);
	for (char *rest = arena_printf(&arena, "%s", bad_rules), *text;
	     (text = strsep(&rest, "|"));)
		CHECK_THAT(rule_parse(&arena, text, &rule) < 0, "\"%s\" was accepted", text);
}

static void test_values(void)
{
	const struct policy policy = policy_of(
		"\xef\xbb\xbf{'limits': {'memory': '1.5g', 'cpus': 0.29, 'pids': 9},\r\n"
		"'timeout': '1h30m', 'network': {'proxy': {'url': 'http://[fd00::1]:3128/'}}}\r\n");

	CHECK(policy.limits.memory == 1536 << 20 && policy.limits.millicpus == 290);
	CHECK(policy.limits.pids == 9 && policy.timeout_ms == 5400000);
	CHECK_TEXT(policy.network->proxy->host, "fd00::1");
	CHECK(policy.network->proxy->port == 3128 && !policy_ends_tls(&policy));
	CHECK(!policy_of("{}").network);
}

static void test_connections(void)
{
	const struct policy none = policy_of("{'network': {}}");
	const struct policy any =
		policy_of("{'network': {'allow': ['*:*', '[::/0]'], 'deny': ['no.test']}}");
	const struct policy policy = policy_of(
		"{'network': {'allow': ['A.test.', '*.b.test', 'c.test:22', 'd.test:70-79', "
		"'10.0.0.0/9:5432', '[fd00::1]'], 'deny': ['no.b.test', 'x.b.test:80', "
		"'10.0.0.9']}}");

	expect(&none, "-a.test:443 -10.0.0.1:80");
	expect(&any, "+a.test:1 -no.test:1 -203.0.113.1:443 +[2001:db8::1]:443");
	expect(&policy,
	       "+a.test:80 +a.test:443 -a.test:22 -x.a.test:443 -xa.test:443 -a.test.x:443");
	expect(&policy, "-b.test:443 +y.b.test:443 +z.y.b.test:443 -xb.test:443 -no.b.test:443");
	expect(&policy, "-x.b.test:80 +x.b.test:443 +c.test:22 -c.test:443");
	expect(&policy, "-d.test:69 +d.test:70 +d.test:79 -d.test:80");
	expect(&policy, "+10.127.0.1:5432 -10.128.0.1:5432 -10.0.0.9:5432 -10.0.0.1:80");
	expect(&policy, "+[fd00::1]:443 -[fd00::2]:443");
	CHECK(policy_judge_lookup(&policy, "c.test").allowed);
	CHECK(policy_judge_lookup(&policy, "x.b.test").allowed);
	CHECK_TEXT(policy_judge_lookup(&policy, "no.b.test").rule, "no.b.test");
	CHECK(!policy_judge_lookup(&policy, "e.test").allowed);
}

static void test_address_classes(void)
{
	static const struct pair classes[] = {
		{ "loopback",
		  "127.0.0.1 127.255.0.9 ::1 ::ffff:127.0.0.1 ::127.0.0.1 2002:7f00:1::" },
		{ "unspecified", "0.0.0.0 0.1.2.3 ::" },
		{ "link-local",
		  "169.254.0.1 fe80::1 febf::1 64:ff9b::169.254.0.1 ::ffff:0:169.254.0.1" },
		{ "private",
		  "10.0.0.0 172.16.0.0 172.31.255.255 192.168.1.1 100.64.0.0 100.127.255.255 "
		  "fc00:: fdff::1 64:ff9b::10.0.0.1" },
		{ "multicast", "224.0.0.1 ff02::1" },
		{ "reserved", "255.255.255.255 198.18.0.1 198.19.255.255 192.0.0.8 2001::1 fec0::1 "
		              "64:ff9b:1::1" },
		{ "public",
		  "9.255.255.255 11.0.0.0 172.15.255.255 172.32.0.0 100.128.0.0 203.0.113.1 "
		  "2001:db8::1 64:ff9b::203.0.113.1" },
	};

	FOREACH_IN_TABLE (class, classes)
		for (char *rest = arena_printf(&arena, "%s", class->value), *text;
		     (text = strsep(&rest, " "));) {
			const struct in6_addr address = address_of(text);
			const char *found = address_class(&address);

			CHECK_THAT(streq(found ? found : "public", class->key), "%s", text);
		}
}

static void test_resolved_addresses(void)
{
	const struct policy policy =
		policy_of("{'network': {'allow': ['a.test:*', '10.0.0.5:5432', {'host': '*.svc', "
	                  "'resolvesTo': "
	                  "['10.96.0.0/12']}], 'deny': ['203.0.113.66', '10.96.0.1']}}");
	const struct target target = target_of("a.test:443");
	const struct in6_addr public = address_of("203.0.113.1");

	expect(&policy, "+a.test:443@203.0.113.1 -a.test:443@127.0.0.1 -a.test:443@10.96.0.7");
	expect(&policy, "+a.test:5432@10.0.0.5 -a.test:443@10.0.0.5");
	expect(&policy,
	       "+db.svc:80@10.96.0.7 -db.svc:80@10.0.0.7 -db.svc:80@10.96.0.1 -10.96.0.7:80");
	expect(&policy, "-a.test:443@203.0.113.66 -a.test:443@64:ff9b::203.0.113.66");
	CHECK(!policy_judge_address(&policy, &target, &public, true).allowed);
}

static void test_requests(void)
{
	static const char *const allowed[] = {
		"GET /ok/",
		"GET /ok/a/b?/../../no",
		"GET /%6fk/a",
		"GET //ok/./a",
		"GET /ok/a/../b",
		"GET /ok/@a%2fb",
		"POST /team/app.git/git-upload-pack",
	};
	static const char *const refused[] = {
		"POST /ok/a",
		"get /ok/a",
		"GET /ok",
		"GET /ok/../no",
		"GET /ok/%2e%2E/no",
		"GET /no/../ok/a",
		"GET /ok/..%2fno",
		"GET /ok%2fa",
		"GET /ok/..;/no",
		"GET /ok/..\\no",
		"GET /ok/%5c",
		"GET /ok//../no",
		"GET /ok/%252e%252e/no",
		"GET /ok/%00",
		"GET /ok/%z",
		"GET /ok/#",
		"GET http://a.test/ok/a",
		"GET *",
		"POST /a/b/create/git-upload-pack",
		"POST /a/b%2fc/git-upload-pack",
		"POST /a/b%3F/git-upload-pack",
		"POST /a/b;/git-upload-pack",
		"GET /ok/%23",
		"GET /no?/ok/",
		"POST /app.git/git-receive-pack?/git-upload-pack",
		"POST /git-receive-pack#/git-upload-pack",
	};
	const struct policy policy = policy_of(
		"{'network': {'allow': ['*.test', {'host': 'a.test', 'methods': ['GET'], 'paths': "
		"['/ok/**']},"
		"{'host': 'a.test', 'methods': ['POST'], 'paths': ['/*/*/git-upload-pack']},"
		"{'host': 'npm.test', 'methods': ['GET']}]},"
		"'secrets': [{'env': 'KEY', 'file': '/key', 'hosts': ['a.test']}]}");
	const struct target limited = target_of("a.test:443"), open = target_of("b.test:443");
	const struct target by_method = target_of("npm.test:443");
	const char *too_long = arena_printf(&arena, "/ok/%0*d", PATH_MAX_LENGTH, 0);

	CHECK(policy_judge_connection(&policy, &limited).by_request && policy_ends_tls(&policy));
	CHECK(!policy_judge_connection(&policy, &open).by_request);
	CHECK(policy_judge_request(&policy, &open, "PUT", "/").allowed);
	CHECK(policy_judge_request(&policy, &by_method, "GET", "/a/..%2fb").allowed);
	CHECK(!policy_judge_request(&policy, &limited, "GET", too_long).allowed);
	for (size_t i = 0; i < ARRAY_SIZE(allowed) + ARRAY_SIZE(refused); i++) {
		const bool expected = i < ARRAY_SIZE(allowed);
		char *path = arena_printf(&arena, "%s",
		                          expected ? allowed[i] : refused[i - ARRAY_SIZE(allowed)]);
		const char *method = strsep(&path, " ");

		CHECK_THAT(policy_judge_request(&policy, &limited, method, path).allowed ==
		                   expected,
		           "%s %s", method, path);
	}
}

static void test_secrets_and_proxy(void)
{
	const struct policy alone =
		policy_of("{'secrets': [{'env': 'KEY', 'file': '/key', 'hosts': ['api.test']}]}");
	const struct policy policy = policy_of(
		"{'network': {'deny': ['no.test'], 'proxy': {'url': 'http://p.test:1', 'except': "
		"['api.test']}},"
		"'secrets': [{'env': 'KEY', 'file': '/key', 'hosts': ['api.test', 'no.test']}]}");
	const struct target api = target_of("api.test:443"), plain = target_of("api.test:80");
	const struct target other = target_of("b.test:443");

	expect(&alone, "+api.test:443 +b.test:22 -b.test:22@10.0.0.1");
	expect(&policy, "+api.test:443 -api.test:80 -b.test:443 -no.test:443");
	CHECK(secret_is_for(policy.secrets.items, &api) &&
	      !secret_is_for(policy.secrets.items, &plain));
	CHECK(!secret_is_for(policy.secrets.items, &other));
	CHECK(policy_uses_proxy(&policy, &other) && !policy_uses_proxy(&policy, &plain));
}

static int narrow(struct policy *policy, const char *key, const char *value)
{
	return policy_narrow(&arena, policy, (pair_list){ &(struct pair){ key, value }, 1 });
}

static void test_annotations(void)
{
	static const char text[] = "{'timeout': '1m', 'network': {'allow': ['*.test']}}";
	struct policy alone = {}, policy = policy_of(text), empty = policy_of(text);

	CHECK(narrow(&alone, "agentbox.net.allow", "a.test, b.test:22") == 0);
	expect(&alone, "+a.test:443 +b.test:22 -c.test:443");
	CHECK(narrow(&policy, "agentbox.net.allow", "a.test:*,c.example,10.0.0.0/8") == 0);
	expect(&policy, "+a.test:443 -a.test:22 -b.test:443 -c.example:443 -10.0.0.1:443");
	expect(&policy, "-a.test:443@10.0.0.1");
	CHECK(!policy_judge_lookup(&policy, "b.test").allowed);
	CHECK(narrow(&empty, "agentbox.net.allow", "") == 0);
	expect(&empty, "-a.test:443");
	CHECK(narrow(&policy, "agentbox.timeout", "1h") == 0 && policy.timeout_ms == 60000);
	CHECK(narrow(&policy, "agentbox.timeout", "1s") == 0 && policy.timeout_ms == 1000);
	CHECK_FAILS(narrow(&policy, "agentbox.timeout", "0s"), EINVAL, "agentbox.timeout");
	CHECK_FAILS(narrow(&policy, "agentbox.net.alow", ""), EINVAL, "\"agentbox.net.allow\"?");
}

static void test_ceilings(void)
{
	const struct policy_limits ceilings = { 1 << 30, 500, 100 };
	const struct oci_config config = { .version = "1.0.2" };
	struct oci_resources none = {}, unlimited = { .memory.limit = -1,
		                                      .cpu.quota = -1,
		                                      .pids.limit = { -1, true } };
	struct oci_resources shorter = { .cpu.period = 10000 };

	CHECK(ceilings_apply_to_update(&ceilings, &config, &none) == 0);
	CHECK(none.memory.limit == 0 && none.cpu.quota == 0 && !none.pids.limit.set);
	CHECK(ceilings_apply_to_update(&ceilings, &config, &unlimited) == 0);
	CHECK(unlimited.memory.limit == 1 << 30 && unlimited.memory.swap == 1 << 30);
	CHECK(unlimited.cpu.quota == 50000 && unlimited.pids.limit.value == 100);
	CHECK(ceilings_apply_to_update(&ceilings, &config, &shorter) == 0 &&
	      shorter.cpu.quota == 5000);
}

int main(void)
{
	test_refusals();
	test_values();
	test_connections();
	test_address_classes();
	test_resolved_addresses();
	test_requests();
	test_secrets_and_proxy();
	test_annotations();
	test_ceilings();
	arena_free(&arena);
	return 0;
}
