/* What the gateway's audit log says of a sandbox that has ended. */
#include <stdio.h>

#include "base/json.h"
#include "base/log.h"
#include "sandbox/rules.h"

enum {
	MAX_REPORTED = 20
};

static const char *text_of(const struct json *line, const char *key)
{
	const struct json *value = json_get(line, key);

	return value && (value->type == JSON_STRING || value->type == JSON_NUMBER) ? value->text
	                                                                           : "";
}

static const char *describe_denial(struct arena *arena, const struct json *line)
{
	const char *host = text_of(line, "host"), *port = text_of(line, "port");
	const char *target =
		text_has_word("80 443", " ", port) || !*port
			? host
			: arena_printf(arena, strchr(host, ':') ? "[%s]:%s" : "%s:%s", host, port);
	const char *reason = text_of(line, "reason");

	if (streq(text_of(line, "event"), "request"))
		return arena_printf(arena, "denied %s to %s: %s", text_of(line, "method"), target,
		                    reason);
	if (*text_of(line, "rule") || !text_after(reason, "no rule"))
		return arena_printf(arena, "denied %s: %s", target, reason);
	return arena_printf(arena, "denied %s: to allow it, add --allow %s", target, target);
}

static void report_once(struct arena *arena, string_list *reported, const char *message)
{
	FOREACH (earlier, *reported)
		if (streq(*earlier, message))
			return;
	if (reported->count > MAX_REPORTED)
		return;
	log_warning("%s", reported->count < MAX_REPORTED ? message : "denied more than these");
	*LIST_APPEND(arena, *reported) = arena_printf(arena, "%s", message);
}

bool rules_report(struct arena *arena, const struct rules *rules, const char *id)
{
	FILE *log = rules->policy.audit ? fopen(rules->policy.audit, "re") : nullptr;
	autofree char *text = nullptr;
	string_list reported = {};
	bool timed_out = false;
	size_t capacity = 0;

	if (!log)
		return false;
	(void)fseeko(log, rules->audit_start, SEEK_SET);
	for (ssize_t size; (size = getline(&text, &capacity, log)) > 0;) {
		autoarena struct arena scratch = {};
		const struct json *line;

		if (json_parse(&scratch, (struct buffer){ text, (size_t)size }, &line) < 0 ||
		    !streq(text_of(line, "id"), id))
			continue;
		timed_out |= streq(text_of(line, "event"), "timeout");
		if (streq(text_of(line, "verdict"), "deny"))
			report_once(arena, &reported, describe_denial(&scratch, line));
	}
	(void)fclose(log);
	if (timed_out)
		log_warning("the time limit was reached");
	return timed_out;
}
