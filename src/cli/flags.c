#include "cli/flags.h"

#include <getopt.h>
#include <stdio.h>

#include "base/error.h"

enum {
	MAX_FLAGS = 30,
	FIRST_INDEX = 256,
	HELP = 'h'
};

/* A flag table in getopt's terms. */
struct syntax {
	struct option words[MAX_FLAGS + 2];
	char letters[2 * MAX_FLAGS + 4];
};

static void describe(const struct flag *flags, bool in_order, struct syntax *out)
{
	char *letter = stpcpy(out->letters, in_order ? "+:h" : "-:h");
	int count = 0;

	for (; flags && flags[count].name && count < MAX_FLAGS; count++) {
		const struct flag *flag = &flags[count];
		const bool has_value = flag->kind != FLAG_SWITCH;

		out->words[count] =
			(struct option){ flag->name,
			                 has_value ? required_argument : optional_argument, nullptr,
			                 FIRST_INDEX + count };
		if (flag->letter)
			*letter++ = flag->letter;
		if (flag->letter && has_value)
			*letter++ = ':';
	}
	out->words[count] = (struct option){ "help", no_argument, nullptr, HELP };
}

static int store(struct arena *arena, const struct flag *flag, const char *value, void *slot)
{
	if (flag->kind == FLAG_TEXT) {
		*(const char **)slot = value;
	} else if (flag->kind == FLAG_LIST) {
		*LIST_APPEND(arena, *(string_list *)slot) = value;
	} else if (!value || streq(value, "true") || streq(value, "false")) {
		*(bool *)slot = !value || streq(value, "true");
	} else {
		return fail(EINVAL, "--%s: \"%s\" is not true or false", flag->name, value);
	}
	return 0;
}

static const struct flag *find(const struct flag *flags, int code)
{
	for (const struct flag *flag = flags; flag && flag->name; flag++)
		if (code == flag->letter || code == FIRST_INDEX + (flag - flags))
			return flag;
	return nullptr;
}

int flags_parse(struct arena *arena, const struct flag *flags, string_list argv, bool in_order,
                void *values, string_list *operands)
{
	struct syntax syntax = {};

	describe(flags, in_order, &syntax);
	*operands = (string_list){ arena_list(arena, 0, sizeof(*operands->items)), 0 };
	for (optind = 0;;) {
		const char *word = argv.items[optind > 0 ? optind : 1];
		const int code = getopt_long_only((int)argv.count, (char *const *)argv.items,
		                                  syntax.letters, syntax.words, nullptr);
		const struct flag *flag = find(flags, code);

		if (code < 0)
			break;
		if (code == HELP)
			return FLAGS_WANT_HELP;
		if (code == 1)
			*LIST_APPEND(arena, *operands) = optarg;
		else if (flag)
			TRY(store(arena, flag, optarg, (char *)values + flag->offset));
		else
			return fail(EINVAL, code == ':' ? "%s needs a value" : "unknown flag %s",
			            word);
	}
	while ((size_t)optind < argv.count)
		*LIST_APPEND(arena, *operands) = argv.items[optind++];
	return FLAGS_PARSED;
}

void flags_print(const struct flag *flags)
{
	for (const struct flag *flag = flags; flag && flag->name; flag++) {
		autofree char *form =
			xasprintf("--%s %s", flag->name, flag->value_name ? flag->value_name : "");

		if (flag->letter)
			printf("  -%c, %-28s %s\n", flag->letter, form, flag->help);
		else
			printf("      %-28s %s\n", form, flag->help);
	}
	printf("  -h, %-28s %s\n", "--help", "show this help");
}

int flag_unsigned(const char *flag, const char *text, uint64_t max, uint64_t *out)
{
	return text && parse_unsigned(text, max, out) < 0 ? fail_within(-EINVAL, "--%s", flag) : 0;
}

int flag_signed(const char *flag, const char *text, int64_t *out)
{
	return text && parse_signed(text, -1, INT64_MAX, out) < 0
	               ? fail_within(-EINVAL, "--%s", flag)
	               : 0;
}

int flag_wants_json(const char *format)
{
	if (format && !streq(format, "json") && !streq(format, "table"))
		return fail(EINVAL, "--format: invalid format \"%s\": use table or json", format);
	return format && streq(format, "json");
}
