#include "base/text.h"

#include <inttypes.h>
#include <limits.h>
#include <stdckdint.h>
#include <stdio.h>
#include <time.h>

#include "base/error.h"
#include "base/memory.h"

const char *text_after(const char *text, const char *prefix)
{
	const size_t length = strlen(prefix);

	return strncmp(text, prefix, length) == 0 ? text + length : nullptr;
}

bool text_has_word(const char *list, const char *separators, const char *word)
{
	while (*(list += strspn(list, separators))) {
		const size_t length = strcspn(list, separators);

		if (length == strlen(word) && memcmp(list, word, length) == 0)
			return true;
		list += length;
	}
	return false;
}

/* The length of the printable UTF-8 character at `s`, or 0. */
static size_t printable_length(const unsigned char *s)
{
	static const uint32_t smallest[] = { [2] = 0xa0, [3] = 0x800, [4] = 0x10000 };
	const size_t length = s[0] >= 0xf0 ? 4 : s[0] >= 0xe0 ? 3 : 2;
	uint32_t code = s[0] & (0xffU >> (length + 1));

	if (s[0] < 0xc0 || s[0] >= 0xf8)
		return s[0] >= ' ' && s[0] < 0x7f;
	for (size_t i = 1; i < length; i++) {
		if ((s[i] & 0xc0) != 0x80)
			return 0;
		code = code << 6 | (s[i] & 0x3f);
	}
	if (code < smallest[length] || code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff))
		return 0;
	return length;
}

char *text_printable(const char *text)
{
	char *const copy = allocated(calloc(strlen(text) + 1, 4));
	char *out = copy;

	while (*text) {
		const size_t length = printable_length((const unsigned char *)text);

		if (length == 0)
			out += sprintf(out, "\\x%02x", (unsigned char)*text++);
		out = mempcpy(out, text, length);
		text += length;
	}
	return copy;
}

struct timestamp text_timestamp(void)
{
	struct timestamp stamp;
	struct timespec now;
	struct tm utc;
	size_t length;

	clock_gettime(CLOCK_REALTIME, &now);
	gmtime_r(&now.tv_sec, &utc);
	length = strftime(stamp.text, sizeof(stamp.text), "%Y-%m-%dT%H:%M:%S", &utc);
	(void)snprintf(stamp.text + length, sizeof(stamp.text) - length, ".%09ldZ", now.tv_nsec);
	return stamp;
}

static bool parse_digits(const char *text, uint64_t *out)
{
	uint64_t value = 0;

	do {
		if (*text < '0' || *text > '9' || ckd_mul(&value, value, 10) ||
		    ckd_add(&value, value, *text - '0'))
			return false;
	} while (*++text);
	*out = value;
	return true;
}

int parse_unsigned(const char *text, uint64_t max, uint64_t *out)
{
	uint64_t value;

	if (!parse_digits(text, &value) || value > max)
		return fail(EINVAL, "\"%s\" is not an integer from 0 to %" PRIu64, text, max);
	*out = value;
	return 0;
}

int parse_signed(const char *text, int64_t min, int64_t max, int64_t *out)
{
	const bool negative = *text == '-';
	uint64_t magnitude;
	int64_t value;

	if (!parse_digits(text + negative, &magnitude) ||
	    ckd_mul(&value, magnitude, negative ? -1 : 1) || value < min || value > max)
		return fail(EINVAL, "\"%s\" is not an integer from %" PRId64 " to %" PRId64, text,
		            min, max);
	*out = value;
	return 0;
}

int parse_bit_list(const char *text, unsigned long *mask, size_t bits)
{
	autofree char *copy = xasprintf("%s", text);
	char *rest = copy, *range;

	while ((range = strsep(&rest, ", "))) {
		uint64_t first, last;

		if (!*range)
			continue;
		TRY(parse_unsigned(strsep(&range, "-"), bits - 1, &first));
		last = first;
		if (range)
			TRY(parse_unsigned(range, bits - 1, &last));
		if (last < first)
			return fail(EINVAL, "a range in \"%s\" runs backwards", text);
		for (uint64_t bit = first; bit <= last; bit++)
			mask[bit / LONG_BIT] |= 1UL << bit % LONG_BIT;
	}
	return 0;
}

const struct name *name_find(const struct name *table, const char *name)
{
	for (; table->name; table++)
		if (streq(table->name, name))
			return table;
	return nullptr;
}

const char *name_of(const struct name *table, int64_t value)
{
	while (table->name && table->value != value)
		table++;
	return table->name;
}
