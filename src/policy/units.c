/* Sizes, durations and numbers of CPUs, as people write them. */
#include "policy/policy.h"

#include <ctype.h>

#include "base/error.h"

#define DIGITS "0123456789"
#define DAY_MS (INT64_C(24) * 60 * 60 * 1000)
#define MAX_DURATION_MS (366 * DAY_MS)

enum {
	MAX_CPUS = 1 << 16
};

/* Digits with an optional fraction. Returns a negative number for anything else. */
static double read_decimal(const char *text, char **rest)
{
	const double number = strtod(text, rest);

	return *rest != text && *rest == text + strspn(text, DIGITS ".") ? number : -1;
}

/* Units are powers of 1024, as in Docker. */
int parse_size(const char *text, uint64_t *bytes)
{
	static const char units[] = "kmgtp";
	char *rest;
	double number = read_decimal(text, &rest);
	const char *unit;

	rest += *rest == ' ';
	unit = *rest ? strchr(units, tolower((unsigned char)*rest)) : NULL;
	if (unit) {
		number *= (double)(INT64_C(1) << 10 * (unit - units + 1));
		rest += 1 + (tolower((unsigned char)rest[1]) == 'i');
	}
	rest += tolower((unsigned char)*rest) == 'b';
	if (*rest || number < 0 || number >= 0x1p63)
		return fail(EINVAL, "\"%.64s\" is not a size such as 512m", text);
	*bytes = (uint64_t)number;
	return 0;
}

int parse_duration(const char *text, uint64_t *ms)
{
	static const struct name units[] = {
		{ "ms", 1 },      { "s", 1000 },   { "m", 60000 },
		{ "h", 3600000 }, { "d", DAY_MS }, { NULL },
	};
	const char *at = text;
	double total = 0;

	do {
		char *rest;
		const double number = read_decimal(at, &rest);
		const struct name *unit = units;

		while (unit->name && !(at = text_after(rest, unit->name)))
			unit++;
		if (number < 0 || !at)
			return fail(EINVAL, "\"%.64s\" is not a duration such as 90s, 10m or 1h30m",
			            text);
		total += number * (double)unit->value;
	} while (*at);
	if (total < 1 || total > (double)MAX_DURATION_MS)
		return fail(EINVAL, "\"%.64s\" is not between 1ms and 366d", text);
	*ms = (uint64_t)total;
	return 0;
}

int parse_cpus(const char *text, uint64_t *millicpus)
{
	char *rest;
	const double number = read_decimal(text, &rest);

	/* The kernel takes no quota below a hundredth of the usual period. */
	if (*rest || number < 0.01 || number > MAX_CPUS)
		return fail(EINVAL, "\"%.64s\" is not a number of CPUs from 0.01 to %d", text,
		            MAX_CPUS);
	*millicpus = (uint64_t)((number + 0.0005) * 1000);
	return 0;
}
