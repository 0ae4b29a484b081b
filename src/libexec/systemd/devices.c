#include "libexec/systemd/devices.h"

#include <stdio.h>

#include "base/error.h"
#include "base/text.h"

/* Indexed by a rule's `access`. */
static const char *const access_names[] = { "", "r", "w", "rw", "m", "rm", "wm", "rwm" };

/* The pattern is nullptr for one minor number of every major, which systemd cannot express. */
static int parse_rule(struct arena *arena, const char *line, struct device_rule *out)
{
	char type[2], major[11], minor[11], access[4];
	const char *kind;

	if (sscanf(line, "%1[bc] %10[0-9*]:%10[0-9*] %3[rwm]", type, major, minor, access) != 4)
		return fail(EINVAL, "\"%s\" is not a device rule", line);
	kind = *type == 'b' ? "block" : "char";
	*out = (struct device_rule){};
	if (streq(minor, "*"))
		out->pattern = arena_printf(arena, "%s-%s", kind, major);
	else if (!streq(major, "*"))
		out->pattern = arena_printf(arena, "/dev/%s/%s:%s", kind, major, minor);
	for (unsigned bit = 1; bit < ARRAY_SIZE(access_names); bit <<= 1)
		if (strstr(access, access_names[bit]))
			out->access |= bit;
	return 0;
}

int device_rules_apply(struct arena *arena, struct device_rules *rules, bool allow,
                       const char *line)
{
	struct device_rule change;

	if (*line == 'a') {
		*rules = (struct device_rules){ .policy = allow ? "auto" : "strict" };
		return 0;
	}
	TRY(parse_rule(arena, line, &change));
	if (!rules->policy || !streq(rules->policy, "strict"))
		return allow ? 0
		             : fail(ENOTSUP, "systemd would undo \"%s\": deny all devices first",
		                    line);
	if (!change.pattern)
		return 0;
	FOREACH (rule, rules->allowed) {
		if (streq(rule->pattern, change.pattern)) {
			rule->access = allow ? rule->access | change.access
			                     : rule->access & ~change.access;
			return 0;
		}
	}
	if (allow)
		*LIST_APPEND(arena, rules->allowed) = change;
	return 0;
}

int device_rules_append(struct device_rules *rules, sd_bus_message *message)
{
	if (!rules->policy)
		return 0;
	TRY(message_put_property(message, "DevicePolicy", "s", rules->policy));
	/* An empty list clears the unit's; any other adds to it. */
	TRY(message_put_property(message, "DeviceAllow", "a(ss)", 0));
	FOREACH (rule, rules->allowed)
		if (rule->access)
			TRY(message_put_property(message, "DeviceAllow", "a(ss)", 1, rule->pattern,
			                         access_names[rule->access]));
	return 0;
}
