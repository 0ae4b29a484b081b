#include "policy/rule.h"

#include <ctype.h>

#include "base/error.h"
#include "policy/address.h"
#include "policy/match.h"
#include "policy/path.h"

enum {
	MAX_LABEL = 63,
	MAX_RULE_LENGTH = 300,
	MAX_PATTERN_LENGTH = 512,
};

bool host_name_clean(const char *text, size_t length, char out[static POLICY_MAX_NAME + 1])
{
	size_t label = 0;

	length -= length > 0 && text[length - 1] == '.';
	if (length > POLICY_MAX_NAME)
		return false;
	for (size_t i = 0; i < length; i++) {
		const unsigned char byte = (unsigned char)text[i];

		if (byte == '.' ? label == 0 : !isalnum(byte) && byte != '-' && byte != '_')
			return false;
		label = byte == '.' ? 0 : label + 1;
		if (label > MAX_LABEL)
			return false;
		out[i] = (char)tolower(byte);
	}
	out[length] = '\0';
	/* Resolvers read 127.1 and 0x7f000001 as addresses. */
	out += length - label;
	return label > 0 && (text_after(out, "0x") ? out[2 + strspn(out + 2, "0123456789abcdef")]
	                                           : out[strspn(out, "0123456789")]);
}

static int parse_ports(char *text, struct rule *out)
{
	uint64_t first = 1, last = UINT16_MAX;

	if (!streq(text, "*")) {
		const char *low = strsep(&text, "-");

		if (parse_unsigned(low, UINT16_MAX, &first) < 0 ||
		    parse_unsigned(text ? text : low, UINT16_MAX, &last) < 0 || first == 0 ||
		    first > last)
			return fail(EINVAL, "the port is not 1 to 65535, FIRST-LAST or *");
	}
	out->first_port = (uint16_t)first;
	out->last_port = (uint16_t)last;
	return 0;
}

static int parse_host(struct arena *arena, const char *host, struct rule *out)
{
	const char *domain = text_after(host, "*.");
	char name[POLICY_MAX_NAME + 1] = "";

	if (*host && !host[strspn(host, "0123456789./")]) {
		out->kind = RULE_ADDRESS;
		return range_parse(host, &out->range);
	}
	out->kind = domain || streq(host, "*") ? RULE_SUBDOMAIN : RULE_NAME;
	if (domain)
		host = domain;
	if ((domain || !streq(host, "*")) && !host_name_clean(host, strlen(host), name))
		return fail(EINVAL, "the host is not NAME, *.NAME or an address (write an "
		                    "international name in its xn-- form)");
	out->name = arena_printf(arena, "%s%s", domain ? "." : "", name);
	return 0;
}

static int parse_parts(struct arena *arena, char *rest, struct rule *out)
{
	if (strstr(rest, "://"))
		return fail(EINVAL, "a rule is HOST or HOST:PORT, and not a URL");
	if (*rest == '[') {
		const char *address = strsep(&rest, "]") + 1;

		if (!rest || (*rest && *rest != ':') || !strchr(address, ':'))
			return fail(EINVAL, "expected [IPV6] or [IPV6]:PORT");
		out->kind = RULE_ADDRESS;
		TRY(range_parse(address, &out->range));
		rest = *rest ? rest + 1 : nullptr;
	} else if (strchr(rest, ':') != strrchr(rest, ':')) {
		return fail(EINVAL, "an IPv6 address needs brackets, as in [fd00::1]:443");
	} else {
		TRY(parse_host(arena, strsep(&rest, ":"), out));
	}
	return rest ? parse_ports(rest, out) : 0;
}

int rule_parse(struct arena *arena, const char *text, struct rule *out)
{
	struct rule rule = {};

	if (strlen(text) > MAX_RULE_LENGTH)
		return fail(EINVAL, "\"%.32s...\" is too long for a host", text);
	rule.text = arena_printf(arena, "%s", text);
	if (parse_parts(arena, arena_printf(arena, "%s", text), &rule) < 0)
		return fail_within(-EINVAL, "\"%s\"", text);
	*out = rule;
	return 0;
}

static int check_method(struct arena *, void *, const struct json *source)
{
	if (!*source->text || source->text[strspn(source->text, "ABCDEFGHIJKLMNOPQRSTUVWXYZ-")])
		return fail(EINVAL, "\"%.64s\" is not a method in capitals, such as GET",
		            source->text);
	return 0;
}

static int check_pattern(struct arena *, void *, const struct json *source)
{
	const char *pattern = source->text;
	struct request_path path;

	if (source->length > MAX_PATTERN_LENGTH)
		return fail(EINVAL, "is longer than %d bytes", MAX_PATTERN_LENGTH);
	if (strchr(pattern, '?') || !request_path_read(pattern, &path))
		return fail(EINVAL, "\"%s\" is not a path such as /simple/**, without a query",
		            pattern);
	if (!streq(pattern, path.resolved))
		return fail(EINVAL, "\"%s\" would never match: write \"%s\"", pattern,
		            path.resolved);
	return 0;
}

static int read_range(struct arena *arena, void *value, const struct json *source)
{
	const char *text = nullptr;

	TRY(schema_decode(arena, &schema_string, source, &text));
	return range_parse(text, value);
}

/* Left out, a list means "any". An empty one would read as "none", and must not mean the same. */
static int refuse_empty(struct arena *, void *, const struct json *source)
{
	return source->count == 0 ? fail(EINVAL, "is empty: list something, or leave it out") : 0;
}

#define NONEMPTY_LIST_OF(...)                                                                      \
	&(const struct schema){ SCHEMA_LIST, .element = &(const struct schema){ __VA_ARGS__ },     \
		                .finish = refuse_empty }

static const struct field rule_fields[] = {
	REQUIRED("host", struct rule, text),
	OPTIONAL_AS("methods", struct rule, methods,
	            NONEMPTY_LIST_OF(SCHEMA_STRING, sizeof(char *), .finish = check_method)),
	OPTIONAL_AS("paths", struct rule, paths,
	            NONEMPTY_LIST_OF(SCHEMA_STRING, sizeof(char *), .finish = check_pattern)),
	OPTIONAL_AS("resolvesTo", struct rule, resolves_to,
	            NONEMPTY_LIST_OF(SCHEMA_IGNORED, sizeof(struct address_range),
	                             .finish = read_range)),
	{ nullptr },
};

static int read_plain_rule(struct arena *arena, void *value, const struct json *source)
{
	const char *text = nullptr;

	TRY(schema_decode(arena, &schema_string, source, &text));
	return rule_parse(arena, text, value);
}

static int read_allow_rule(struct arena *arena, void *value, const struct json *source)
{
	static const struct schema object = STRICT_OBJECT_OF(struct rule, rule_fields, nullptr);
	struct rule *rule = value, members = {};

	if (source->type != JSON_OBJECT)
		return read_plain_rule(arena, value, source);
	TRY(schema_decode(arena, &object, source, &members));
	TRY(rule_parse(arena, members.text, rule));
	if (rule->kind == RULE_ADDRESS && members.resolves_to.count > 0)
		return fail(EINVAL, "resolvesTo: only a name resolves");
	rule->methods = members.methods;
	rule->paths = members.paths;
	rule->resolves_to = members.resolves_to;
	return 0;
}

static void write_rule(struct json_writer *out, const char *key, const void *value)
{
	const struct rule *rule = value;

	if (!rule_limits_requests(rule) && rule->resolves_to.count == 0) {
		json_put_string(out, key, rule->text);
		return;
	}
	json_open_object(out, key);
	json_put_string(out, "host", rule->text);
	if (rule->methods.count > 0)
		schema_encode(out, "methods", &schema_strings, &rule->methods);
	if (rule->paths.count > 0)
		schema_encode(out, "paths", &schema_strings, &rule->paths);
	if (rule->resolves_to.count > 0) {
		json_open_array(out, "resolvesTo");
		FOREACH (range, rule->resolves_to)
			json_put_string(out, nullptr, range->text);
		json_close(out);
	}
	json_close(out);
}

const struct schema plain_rule_schema = { SCHEMA_IGNORED, sizeof(struct rule),
	                                  .finish = read_plain_rule, .encode = write_rule };
const struct schema allow_rule_schema = { SCHEMA_IGNORED, sizeof(struct rule),
	                                  .finish = read_allow_rule, .encode = write_rule };
