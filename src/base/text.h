/* Strings: lists of them, names for numbers, and strict conversions. */
#pragma once

#include <stdint.h>
#include <string.h>

#include "base/macro.h"

/* When it was built in an arena, `items` ends with nullptr, as execve wants. */
typedef LIST(const char *) string_list;

static inline bool streq(const char *a, const char *b)
{
	return strcmp(a, b) == 0;
}

static inline bool is_set(const char *text)
{
	return text && *text;
}

/* What follows `prefix` in `text`, or nullptr if it does not start so. */
const char *text_after(const char *text, const char *prefix);

/* Whether `word` is one of the pieces that `separators` cut `list` into. */
bool text_has_word(const char *list, const char *separators, const char *word);

/* A copy to free, with control characters and bytes that are not UTF-8 written as \xNN. */
char *text_printable(const char *text);

/* Now, in RFC 3339 with nanoseconds. */
struct timestamp {
	char text[40];
};
struct timestamp text_timestamp(void);

/* Decimal digits and nothing else, but for the minus of a signed number. */
[[nodiscard]] int parse_unsigned(const char *text, uint64_t max, uint64_t *out);
[[nodiscard]] int parse_signed(const char *text, int64_t min, int64_t max, int64_t *out);

/* Sets the bits that a list such as "0-3,7" names, in a mask of `bits` bits. */
[[nodiscard]] int parse_bit_list(const char *text, unsigned long *mask, size_t bits);

/* A table of these ends with a nullptr name. */
struct name {
	const char *name;
	int64_t value;
};

/* clang-format off */
#define NAMED(constant) { #constant, constant }
/* clang-format on */

const struct name *name_find(const struct name *table, const char *name);
const char *name_of(const struct name *table, int64_t value);
