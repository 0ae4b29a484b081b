/*
 * The tables hold arrays rather than pointers: every verb would pay to relocate a pointer, while
 * constant data is not even read from disk until it is used.
 */
#include "cgroup/stats.h"

#include <limits.h>
#include <stdckdint.h>

#include "base/error.h"

enum {
	NS_PER_US = 1000,
	NS_PER_TICK = 10 * 1000 * 1000, /* USER_HZ is 100 on every supported architecture */
	MAX_COUNTERS = 8,
	MAX_CPUS = 8192,
};

struct counter {
	char name[20];
	bool even_if_zero;
	struct source {
		char file[20]; /* after a prefix; empty if this version has no such counter */
		char key[16];
		uint32_t scale; /* if not 1 */
	} v1, v2;
};

static const struct counter cpu_usage[] = {
	{ "total", false, { "usage" }, { "stat", "usage_usec", NS_PER_US } },
	{ "kernel", true, { "stat", "system", NS_PER_TICK }, { "stat", "system_usec", NS_PER_US } },
	{ "user", true, { "stat", "user", NS_PER_TICK }, { "stat", "user_usec", NS_PER_US } },
};
static const struct counter cpu_throttling[] = {
	{ "periods", false, { "stat", "nr_periods" }, { "stat", "nr_periods" } },
	{ "throttledPeriods", false, { "stat", "nr_throttled" }, { "stat", "nr_throttled" } },
	{ "throttledTime",
	  false,
	  { "stat", "throttled_time" },
	  { "stat", "throttled_usec", NS_PER_US } },
};
static const struct counter memory_cache[] = {
	{ "cache", false, { "stat", "cache" }, { "stat", "file" } },
};
static const struct counter memory_usage[] = {
	{ "limit", true, { "limit_in_bytes" }, { "max" } },
	{ "usage", false, { "usage_in_bytes" }, { "current" } },
	{ "max", false, { "max_usage_in_bytes" }, { "peak" } },
	{ "failcnt", true, { "failcnt" } },
};
static const struct counter hugetlb_usage[] = {
	{ "usage", false, { "usage_in_bytes" }, { "current" } },
	{ "max", false, { "max_usage_in_bytes" } },
	{ "failcnt", true, { "failcnt" }, { "events", "max" } },
};

/* Reads one controller at a time. */
struct report {
	struct arena *arena;
	struct json_writer *out;
	const struct cgroup *cgroup;
	struct hierarchy *hierarchy; /* nullptr if the controller is not to be had */
	bool v2;
	const char *failure; /* a later file that is merely missing overwrites error_text() */
};

uint64_t stats_number(const char *text, const char *key)
{
	while (*key && *text) {
		const size_t length = strcspn(text, " =\n");
		const bool found = length == strlen(key) && text_after(text, key);

		text += length + (text[length] != '\0');
		if (found)
			break;
	}
	return text_after(text, "max") ? UINT64_MAX : strtoull(text, nullptr, 10);
}

static void use_controller(struct report *r, const char *controller)
{
	r->hierarchy = cgroup_hierarchy_of(r->cgroup, controller);
	r->v2 = r->hierarchy && hierarchy_is_v2(r->hierarchy);
}

/* A file that this kernel or cgroup lacks is empty. The caller may cut up the text. */
static char *read_file(struct report *r, const char *prefix, const char *file)
{
	const char *text = "";
	const int result =
		r->hierarchy && *file
			? hierarchy_read(r->arena, r->hierarchy,
	                                 arena_printf(r->arena, "%s.%s", prefix, file), &text)
			: 0;

	if (result < 0 && result != -ENOENT && result != -ENODEV && result != -EOPNOTSUPP)
		r->failure = arena_printf(r->arena, "%s", error_text());
	return arena_printf(r->arena, "%s", text);
}

static uint64_t read_number(struct report *r, const char *prefix, const char *file)
{
	return stats_number(read_file(r, prefix, file), "");
}

static void put_unless_zero(struct report *r, const char *name, uint64_t value)
{
	if (value != 0)
		json_put_unsigned(r->out, name, value);
}

/* Puts the counters in an object `name`, which is left out if all are 0; or in the open one. */
static void put_counters(struct report *r, const char *name, const char *prefix,
                         const struct counter *counters, size_t count)
{
	uint64_t values[MAX_COUNTERS], any = 0;

	for (size_t i = 0; i < count; i++) {
		const struct source *source = r->v2 ? &counters[i].v2 : &counters[i].v1;

		values[i] = stats_number(read_file(r, prefix, source->file), source->key) *
		            (source->scale ? source->scale : 1);
		any |= values[i];
	}
	if (name && !any)
		return;
	if (name)
		json_open_object(r->out, name);
	for (size_t i = 0; i < count; i++)
		if (values[i] != 0 || counters[i].even_if_zero)
			json_put_unsigned(r->out, counters[i].name, values[i]);
	if (name)
		json_close(r->out);
}
#define PUT_COUNTERS(r, name, prefix, table) put_counters(r, name, prefix, table, ARRAY_SIZE(table))

/* The kernel's digits are copied, since some are not integers. */
static void put_numbers(struct report *r, char *pairs, const char *separators)
{
	while (is_set(pairs)) {
		const char *name = strsep(&pairs, separators), *digits = strsep(&pairs, separators);

		if (is_set(digits) && !digits[strspn(digits, "-.0123456789")])
			json_put_tree(r->out, name,
			              &(struct json){ .type = JSON_NUMBER,
			                              .text = digits,
			                              .length = (uint32_t)strlen(digits) });
	}
}

/* Lines such as "some avg10=0.00 avg60=0.00 avg300=0.00 total=0". */
static void put_pressure(struct report *r, const char *controller)
{
	char *lines = r->v2 ? read_file(r, controller, "pressure") : nullptr;

	if (!is_set(lines))
		return;
	json_open_object(r->out, "psi");
	for (char *line; (line = strsep(&lines, "\n"));) {
		json_open_object(r->out, strsep(&line, " "));
		put_numbers(r, line, " =");
		json_close(r->out);
	}
	json_close(r->out);
}

/* One column of a table whose lines are "CPU USER SYSTEM", under a heading. */
static void put_cpu_column(struct report *r, const char *name, unsigned column)
{
	char *lines = read_file(r, "cpuacct", "usage_all");

	strsep(&lines, "\n");
	json_open_array(r->out, name);
	for (char *line; (line = strsep(&lines, "\n"));) {
		for (unsigned i = 0; i < column; i++)
			strsep(&line, " ");
		json_put_unsigned(r->out, nullptr, line ? stats_number(line, "") : 0);
	}
	json_close(r->out);
}

static void put_cpu(struct report *r)
{
	char *each;

	use_controller(r, "cpuacct");
	json_open_object(r->out, "usage");
	PUT_COUNTERS(r, nullptr, r->v2 ? "cpu" : "cpuacct", cpu_usage);
	each = read_file(r, "cpuacct", "usage_percpu");
	if (*each) {
		json_open_array(r->out, "percpu");
		while (is_set(each))
			json_put_unsigned(r->out, nullptr, stats_number(strsep(&each, " "), ""));
		json_close(r->out);
		put_cpu_column(r, "percpu_kernel", 2);
		put_cpu_column(r, "percpu_user", 1);
	}
	json_close(r->out);
	use_controller(r, "cpu");
	PUT_COUNTERS(r, "throttling", "cpu", cpu_throttling);
	put_pressure(r, "cpu");
}

static void put_members(struct report *r, const char *name)
{
	unsigned long mask[MAX_CPUS / LONG_BIT] = {};
	const char *list = read_file(r, "cpuset", name);

	if (!*list)
		return;
	if (parse_bit_list(list, mask, MAX_CPUS) < 0)
		r->failure = arena_printf(r->arena, "cpuset.%s: %s", name, error_text());
	json_open_array(r->out, name);
	for (unsigned bit = 0; bit < MAX_CPUS; bit++)
		if (mask[bit / LONG_BIT] >> bit % LONG_BIT & 1)
			json_put_unsigned(r->out, nullptr, bit);
	json_close(r->out);
}

static void put_cpuset(struct report *r)
{
	static const char switches[][28] = {
		"cpu_exclusive",   "mem_hardwall",       "mem_exclusive",
		"memory_migrate",  "memory_spread_page", "memory_spread_slab",
		"memory_pressure", "sched_load_balance", "sched_relax_domain_level",
	};

	use_controller(r, "cpuset");
	put_members(r, "cpus");
	put_members(r, "mems");
	FOREACH_IN_TABLE (name, switches)
		json_put_signed(r->out, *name, (int64_t)read_number(r, "cpuset", *name));
}

/* As in v1, the figures for swap include memory. */
static void put_swap_v2(struct report *r)
{
	uint64_t limit;

	if (ckd_add(&limit, read_number(r, "memory", "max"), read_number(r, "memory", "swap.max")))
		limit = UINT64_MAX;
	if (limit == 0)
		return;
	json_open_object(r->out, "swap");
	json_put_unsigned(r->out, "limit", limit);
	put_unless_zero(r, "usage",
	                read_number(r, "memory", "current") +
	                        read_number(r, "memory", "swap.current"));
	json_put_unsigned(r->out, "failcnt", 0);
	json_close(r->out);
}

static void put_memory(struct report *r)
{
	char *raw;

	use_controller(r, "memory");
	PUT_COUNTERS(r, nullptr, "memory", memory_cache);
	PUT_COUNTERS(r, "usage", "memory", memory_usage);
	if (r->v2) {
		put_swap_v2(r);
	} else {
		PUT_COUNTERS(r, "swap", "memory.memsw", memory_usage);
		PUT_COUNTERS(r, "kernel", "memory.kmem", memory_usage);
		PUT_COUNTERS(r, "kernelTCP", "memory.kmem.tcp", memory_usage);
	}
	raw = read_file(r, "memory", "stat");
	if (*raw) {
		json_open_object(r->out, "raw");
		put_numbers(r, raw, " \n");
		json_close(r->out);
	}
	put_pressure(r, "memory");
}

static void put_pids(struct report *r)
{
	uint64_t limit;

	use_controller(r, "pids");
	limit = read_number(r, "pids", "max");
	put_unless_zero(r, "current", read_number(r, "pids", "current"));
	put_unless_zero(r, "limit", limit == UINT64_MAX ? 0 : limit);
}

static void put_io_entry(struct report *r, const char *device, const char *op, uint64_t value)
{
	json_open_object(r->out, nullptr);
	put_unless_zero(r, "major", stats_number(device, ""));
	put_unless_zero(r, "minor", stats_number(strchr(device, ':') + 1, ""));
	if (op)
		json_put_string(r->out, "op", op);
	put_unless_zero(r, "value", value);
	json_close(r->out);
}

/* Lines are "8:0 rbytes=1 wbytes=2 ..." in v2, and "8:0 Read 1", "8:0 1" or "Total 1" in v1. */
static void put_io_list(struct report *r, const char *name, char *lines, const char *read_key,
                        const char *write_key)
{
	if (!strchr(lines, ':'))
		return;
	json_open_array(r->out, name);
	for (char *line; (line = strsep(&lines, "\n"));) {
		const char *device = strsep(&line, " ");

		if (!line || !strchr(device, ':'))
			continue;
		if (!r->v2) {
			const char *op = strchr(line, ' ') ? strsep(&line, " ") : nullptr;

			put_io_entry(r, device, op, line ? stats_number(line, "") : 0);
		} else if (strstr(line, read_key)) {
			put_io_entry(r, device, "Read", stats_number(line, read_key));
			put_io_entry(r, device, "Write", stats_number(line, write_key));
		}
	}
	json_close(r->out);
}

static void put_io(struct report *r)
{
	static const struct {
		char name[24], v1_file[28], read_key[8], write_key[8];
	} lists[] = {
		{ "ioServiceBytesRecursive", "io_service_bytes_recursive", "rbytes", "wbytes" },
		{ "ioServicedRecursive", "io_serviced_recursive", "rios", "wios" },
		{ "ioQueueRecursive", "io_queued_recursive" },
		{ "ioServiceTimeRecursive", "io_service_time_recursive" },
		{ "ioWaitTimeRecursive", "io_wait_time_recursive" },
		{ "ioMergedRecursive", "io_merged_recursive" },
		{ "ioTimeRecursive", "time_recursive" },
		{ "sectorsRecursive", "sectors_recursive" },
	};
	const char *v1_prefix;

	use_controller(r, "blkio");
	/* The BFQ scheduler counts more, but only for the disks that use it. */
	v1_prefix = strchr(read_file(r, "blkio.bfq", lists[0].v1_file), ':') ? "blkio.bfq"
	                                                                     : "blkio.throttle";
	FOREACH_IN_TABLE (list, lists)
		if (!r->v2 || *list->read_key)
			put_io_list(r, list->name,
			            r->v2 ? read_file(r, "io", "stat")
			                  : read_file(r, v1_prefix, list->v1_file),
			            list->read_key, list->write_key);
	put_pressure(r, "io");
}

/* Each page size has files such as hugetlb.2MB.current. */
static void put_hugetlb(struct report *r)
{
	autoclosedir DIR *stream = nullptr;
	const struct dirent *entry;

	use_controller(r, "hugetlb");
	stream = r->hierarchy ? dir_open(AT_FDCWD, r->hierarchy->path) : nullptr;
	while (stream && (entry = dir_next(stream))) {
		const char *size = text_after(entry->d_name, "hugetlb.");
		const char *dot = size ? strchr(size, '.') : nullptr;

		if (!dot || !streq(dot + 1, r->v2 ? "current" : "usage_in_bytes"))
			continue;
		size = arena_strndup(r->arena, size, (size_t)(dot - size));
		json_open_object(r->out, size);
		PUT_COUNTERS(r, nullptr, arena_printf(r->arena, "hugetlb.%s", size), hugetlb_usage);
		json_close(r->out);
	}
}

static void put_section(struct report *r, const char *name, void (*put)(struct report *r))
{
	json_open_object(r->out, name);
	if (put)
		put(r);
	json_close(r->out);
}

int stats_write(struct json_writer *out, const struct cgroup *cgroup)
{
	autoarena struct arena arena = {};
	struct report r = { &arena, out, cgroup };

	put_section(&r, "cpu", put_cpu);
	put_section(&r, "cpuset", put_cpuset);
	put_section(&r, "memory", put_memory);
	put_section(&r, "pids", put_pids);
	put_section(&r, "blkio", put_io);
	put_section(&r, "hugetlb", put_hugetlb);
	put_section(&r, "intel_rdt", nullptr);
	json_put_tree(out, "network_interfaces", &(struct json){ JSON_NULL });
	return r.failure ? fail(EIO, "%s", r.failure) : 0;
}
