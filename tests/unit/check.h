/* Assertions that end the test, and random numbers that are the same in every run. */
#pragma once

#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/text.h"

#define CHECK_THAT(condition, ...)                                                                 \
	do {                                                                                       \
		if (!(condition)) {                                                                \
			printf("%s:%d: ", __FILE__, __LINE__);                                     \
			printf(__VA_ARGS__);                                                       \
			printf("\nlast error: %s\n", error_text());                                \
			exit(EXIT_FAILURE);                                                        \
		}                                                                                  \
	} while (0)

#define CHECK(condition) CHECK_THAT(condition, "%s", #condition)

#define CHECK_TEXT(actual, expected)                                                               \
	do {                                                                                       \
		const char *got = (actual), *wanted = (expected);                                  \
		CHECK_THAT(streq(got, wanted), "expected \"%s\", got \"%s\"", wanted, got);        \
	} while (0)

/* The call fails with that errno, and its message has `part`. */
#define CHECK_FAILS(call, code, part) CHECK((call) == -(code) && strstr(error_text(), part))

/* xorshift64, whose sequence does not depend on the C library. */
static inline uint64_t random_bits(void)
{
	static uint64_t state = UINT64_C(0x2545f4914f6cdd1d);

	state ^= state << 13;
	state ^= state >> 7;
	state ^= state << 17;
	return state;
}

static inline uint32_t random_below(size_t limit)
{
	return (uint32_t)((random_bits() >> 16) % limit);
}

#define RANDOM_OF(table) ((table)[random_below(ARRAY_SIZE(table))])
