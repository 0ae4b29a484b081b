/* The integer parsers take nothing but digits, and printable text holds no control character. */
#include <limits.h>

#include "base/memory.h"
#include "check.h"

static void check_integers(void)
{
	static const char *const malformed[] = { "",
		                                 "-",
		                                 "+1",
		                                 " 1",
		                                 "1 ",
		                                 "1\n",
		                                 "0x10",
		                                 "1e3",
		                                 "1.0",
		                                 "--1",
		                                 "1-",
		                                 "one",
		                                 "18446744073709551616",
		                                 "99999999999999999999999" };
	uint64_t natural = 7;
	int64_t integer = 7;

	FOREACH_IN_TABLE (text, malformed) {
		CHECK_THAT(parse_unsigned(*text, UINT64_MAX, &natural) == -EINVAL, "\"%s\"", *text);
		CHECK_THAT(parse_signed(*text, INT64_MIN, INT64_MAX, &integer) == -EINVAL, "\"%s\"",
		           *text);
	}
	CHECK_FAILS(parse_unsigned("-1", UINT64_MAX, &natural), EINVAL, "\"-1\"");
	CHECK_FAILS(parse_unsigned("256", 255, &natural), EINVAL, "from 0 to 255");
	CHECK_FAILS(parse_signed("-2", -1, 1, &integer), EINVAL, "from -1 to 1");
	CHECK_FAILS(parse_signed("2", -1, 1, &integer), EINVAL, "from -1 to 1");
	CHECK(parse_signed("9223372036854775808", INT64_MIN, INT64_MAX, &integer) < 0);
	CHECK(parse_signed("-9223372036854775809", INT64_MIN, INT64_MAX, &integer) < 0);
	CHECK(natural == 7 && integer == 7);

	CHECK(parse_unsigned("0", 0, &natural) == 0 && natural == 0);
	CHECK(parse_unsigned("010", 10, &natural) == 0 && natural == 10);
	CHECK(parse_unsigned("18446744073709551615", UINT64_MAX, &natural) == 0 &&
	      natural == UINT64_MAX);
	CHECK(parse_signed("-9223372036854775808", INT64_MIN, 0, &integer) == 0 &&
	      integer == INT64_MIN);
	CHECK(parse_signed("9223372036854775807", 0, INT64_MAX, &integer) == 0 &&
	      integer == INT64_MAX);
}

static void check_bit_lists(void)
{
	static const char *const malformed[] = { "3-1", "1-", "-1", "1-2-3", "a", "8", "0-8" };
	unsigned long mask[128 / LONG_BIT] = {};

	CHECK(parse_bit_list("0-2,7, 127", mask, 128) == 0);
	CHECK(mask[0] == 0x87 && mask[ARRAY_SIZE(mask) - 1] == 1UL << (LONG_BIT - 1));
	FOREACH_IN_TABLE (text, malformed)
		CHECK_THAT(parse_bit_list(*text, mask, 8) == -EINVAL, "\"%s\"", *text);
}

static void check_printable(void)
{
	static const char *const cases[][2] = {
		{ "", "" },
		{ "caf\u00e9 \u65e5 \U0001f4e6", "caf\u00e9 \u65e5 \U0001f4e6" },
		{ "a\nb\t\x1b[2J\x7f", "a\\x0ab\\x09\\x1b[2J\\x7f" },
		{ "\xc2\x9b", "\\xc2\\x9b" },          /* a control character of two bytes */
		{ "\xc0\xaf", "\\xc0\\xaf" },          /* "/" in too many bytes */
		{ "\xed\xa0\x80", "\\xed\\xa0\\x80" }, /* a surrogate */
		{ "\xf4\x90\x80\x80", "\\xf4\\x90\\x80\\x80" }, /* past the last code point */
		{ "\xe6\x97", "\\xe6\\x97" },                   /* cut short */
		{ "\x80\xff", "\\x80\\xff" },
	};

	FOREACH_IN_TABLE (pair, cases) {
		autofree char *printable = text_printable((*pair)[0]);

		CHECK_TEXT(printable, (*pair)[1]);
	}
}

static void check_printable_on_random_bytes(void)
{
	char bytes[16] = "";
	autofree char *once = nullptr;
	autofree char *twice = nullptr;

	for (size_t i = random_below(sizeof(bytes)); i-- > 0;)
		bytes[i] = (char)(1 + random_below(255));
	once = text_printable(bytes);
	twice = text_printable(once);
	CHECK_TEXT(twice, once);
	for (const unsigned char *byte = (unsigned char *)once; *byte; byte++)
		CHECK(*byte >= ' ' && *byte != 0x7f);
}

int main(void)
{
	check_integers();
	check_bit_lists();
	check_printable();
	for (int i = 0; i < 20000; i++)
		check_printable_on_random_bytes();
	return 0;
}
