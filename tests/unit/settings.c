/* The spec's resources are in the terms of cgroup v1. These are their values under v2. */
#include "cgroup/settings.h"

#include <math.h>

#include "check.h"

/* Its directory cannot exist, so every current value is the initial one. */
static struct hierarchy v2 = { .controllers = "", .path = "/dev/null/cgroup" };
static const struct cgroup cgroup = { .hierarchies = { &v2, 1 } };

/* The settings as "FILE=VALUE;...", or the error. A fallback file stands for the usual one. */
static const char *translate(struct arena *arena, const char *json)
{
	const struct buffer source = { arena_printf(arena, "%s", json), strlen(json) };
	struct oci_resources resources = {};
	setting_list settings = {};
	const char *text = "";

	CHECK(schema_parse(arena, &oci_resources_schema, "resources", source, &resources) == 0);
	if (settings_from_resources(arena, &cgroup, &resources, &settings) < 0)
		return error_text();
	FOREACH (each, settings)
		text = arena_printf(arena, "%s%s=%s;", text,
		                    each->other_file ? each->other_file : each->file,
		                    each->other_file ? each->other_value : each->value);
	return text;
}

static uint64_t weight_of(uint64_t shares)
{
	autoarena struct arena arena = {};
	setting_list settings = {};
	uint64_t weight;

	CHECK(settings_from_resources(&arena, &cgroup,
	                              &(struct oci_resources){ .cpu.shares = shares },
	                              &settings) == 0);
	CHECK(settings.count == 1 && streq(settings.items->file, "cpu.weight"));
	CHECK(parse_unsigned(settings.items->value, 10000, &weight) == 0);
	return weight;
}

static void check_weights(void)
{
	/* What `runc update --cpu-share` 1.4.1 left in cpu.weight. */
	static const uint64_t measured[][2] = {
		{ 2, 1 },          { 3, 2 },          { 10, 4 },       { 51, 11 },
		{ 102, 17 },       { 256, 35 },       { 512, 59 },     { 1000, 99 },
		{ 1023, 100 },     { 1024, 100 },     { 1025, 101 },   { 2048, 174 },
		{ 4096, 303 },     { 10240, 639 },    { 65536, 3023 }, { 100000, 4340 },
		{ 262143, 10000 }, { 262144, 10000 },
	};

	FOREACH_IN_TABLE (pair, measured)
		CHECK_THAT(weight_of((*pair)[0]) == (*pair)[1], "%u shares", (unsigned)(*pair)[0]);
	CHECK(weight_of(1) == 1 && weight_of(UINT64_MAX) == 10000);
	/* Between the ends, the curve is a quadratic on logarithmic scales. */
	for (unsigned shares = 3; shares < 262144; shares++) {
		const double x = log2(shares);
		const double exact = pow(10, (x * x + 125 * x) / 612 - 7.0 / 34);

		CHECK_THAT(shares == 1024 || weight_of(shares) == (uint64_t)ceil(exact),
		           "%u shares", shares);
	}
}

static void check_conversions(void)
{
	static const char *const cases[][2] = {
		{ "{}", "" },
		{ "{\"memory\": {\"limit\": 0}, \"cpu\": {\"shares\": 0, \"quota\": 0}}", "" },
		{ "{\"memory\": {\"limit\": 100, \"swap\": 150, \"reservation\": 70}}",
		  "memory.max=100;memory.low=70;memory.swap.max=50;" },
		{ "{\"memory\": {\"limit\": 100, \"swap\": 100}}",
		  "memory.max=100;memory.swap.max=0;" },
		{ "{\"memory\": {\"limit\": 100, \"swap\": -1}}",
		  "memory.max=100;memory.swap.max=max;" },
		{ "{\"memory\": {\"limit\": -1}}", "memory.max=max;memory.swap.max=max;" },
		{ "{\"cpu\": {\"quota\": 5000, \"period\": 20000}}", "cpu.max=5000 20000;" },
		{ "{\"cpu\": {\"quota\": -1}}", "cpu.max=max 100000;" },
		{ "{\"cpu\": {\"period\": 20000, \"burst\": 9}}",
		  "cpu.max=max 20000;cpu.max.burst=9;" },
		{ "{\"pids\": {\"limit\": -1}}", "pids.max=max;" },
		{ "{\"blockIO\": {\"weight\": 10}}", "io.weight=1;" },
		{ "{\"blockIO\": {\"weight\": 500}}", "io.weight=4950;" },
		{ "{\"blockIO\": {\"weight\": 1000}}", "io.weight=10000;" },
		{ "{\"blockIO\": {\"throttleReadBpsDevice\": [{\"major\": 8, \"minor\": 1, "
		  "\"rate\": 0}]}}",
		  "io.max=8:1 rbps=max;" },
		{ "{\"cpu\": {\"realtimeRuntime\": 1}}",
		  "linux.resources.cpu.realtimeRuntime: cgroup v2 has no such setting" },
	};
	autoarena struct arena arena = {};

	FOREACH_IN_TABLE (pair, cases)
		CHECK_TEXT(translate(&arena, (*pair)[0]), (*pair)[1]);
	CHECK(strstr(translate(&arena, "{\"memory\": {\"swap\": 100}}"), "needs a memory limit"));
}

int main(void)
{
	check_weights();
	check_conversions();
	return 0;
}
