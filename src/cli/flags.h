/* Reading flags by their table, and describing them. */
#pragma once

#include "cli/verb.h"

enum {
	FLAGS_PARSED,
	FLAGS_WANT_HELP
};

/* Skips argv[0]. With `in_order`, all that follows the first operand is an operand too. */
[[nodiscard]] int flags_parse(struct arena *arena, const struct flag *flags, string_list argv,
                              bool in_order, void *values, string_list *operands);

void flags_print(const struct flag *flags);

/* Both leave `*out` alone if `text` is nullptr, and name the flag in an error. */
[[nodiscard]] int flag_unsigned(const char *flag, const char *text, uint64_t max, uint64_t *out);
[[nodiscard]] int flag_signed(const char *flag, const char *text, int64_t *out);

/* For --format: returns whether it is "json" rather than "table". */
[[nodiscard]] int flag_wants_json(const char *format);
