/* Sizes, durations and numbers of CPUs, as people write them. */
#include "policy/policy.h"

#include <ctype.h>

#include "base/error.h"

#define DIGITS "0123456789"
constexpr int64_t NS_PER_MS = 1000000;
constexpr int MAX_HOURS = 10000;
constexpr int MAX_CPUS = 1 << 16;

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
	unit = *rest ? strchr(units, tolower((unsigned char)*rest)) : nullptr;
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

double duration_in_ns(const char *text)
{
	/* Go takes both the micro sign and the Greek letter. */
	static const struct name units[] = {
		{ "ns", 1 },
		{ "us", 1000 },
		{ "\u00b5s", 1000 },
		{ "\u03bcs", 1000 },
		{ "ms", NS_PER_MS },
		{ "s", NS_PER_MS * 1000 },
		{ "m", NS_PER_MS * 1000 * 60 },
		{ "h", NS_PER_MS * 1000 * 3600 },
		{ nullptr },
	};
	double total = 0;

	do {
		char *rest;
		const double number = read_decimal(text, &rest);
		const struct name *unit = units;

		while (unit->name && !(text = text_after(rest, unit->name)))
			unit++;
		if (number < 0 || !text)
			return -1;
		total += number * (double)unit->value;
	} while (*text);
	return total < 0x1p63 ? total : -1;
}

int parse_duration(const char *text, uint64_t *ms)
{
	const double ns = duration_in_ns(text);

	if (ns < 0)
		return fail(EINVAL, "\"%.64s\" is not a duration such as 90s, 10m or 1h30m", text);
	if (ns < (double)NS_PER_MS || ns > MAX_HOURS * 3600e9)
		return fail(EINVAL, "\"%.64s\" is not between 1ms and %dh", text, MAX_HOURS);
	*ms = (uint64_t)(ns / (double)NS_PER_MS);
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
