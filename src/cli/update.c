#include "base/error.h"
#include "cli/flags.h"
#include "policy/enforce.h"

struct update_flags {
	const char *resources;
	const char *memory, *memory_reservation, *memory_swap, *pids_limit, *blkio_weight;
	const char *cpu_share, *cpu_period, *cpu_quota, *cpu_burst, *cpu_idle;
	const char *cpu_rt_period, *cpu_rt_runtime, *cpuset_cpus, *cpuset_mems;
	const char *l3_cache_schema, *mem_bw_schema;
};

static int flag_size(const char *flag, const char *text, int64_t *out)
{
	uint64_t bytes;

	if (!text || streq(text, "-1"))
		return flag_signed(flag, text, out);
	if (parse_size(text, &bytes) < 0)
		return fail_within(-EINVAL, "--%s", flag);
	*out = (int64_t)bytes;
	return 0;
}

static int from_flags(const struct update_flags *flags, struct oci_resources *out)
{
	struct oci_cpu *cpu = &out->cpu;
	uint64_t weight = 0;

	TRY(flag_size("memory", flags->memory, &out->memory.limit));
	TRY(flag_size("memory-reservation", flags->memory_reservation, &out->memory.reservation));
	TRY(flag_size("memory-swap", flags->memory_swap, &out->memory.swap));
	TRY(flag_signed("pids-limit", flags->pids_limit, &out->pids.limit.value));
	TRY(flag_unsigned("blkio-weight", flags->blkio_weight, UINT16_MAX, &weight));
	TRY(flag_unsigned("cpu-share", flags->cpu_share, UINT64_MAX, &cpu->shares));
	TRY(flag_unsigned("cpu-period", flags->cpu_period, UINT64_MAX, &cpu->period));
	TRY(flag_signed("cpu-quota", flags->cpu_quota, &cpu->quota));
	TRY(flag_unsigned("cpu-burst", flags->cpu_burst, UINT64_MAX, &cpu->burst.value));
	TRY(flag_signed("cpu-idle", flags->cpu_idle, &cpu->idle.value));
	TRY(flag_unsigned("cpu-rt-period", flags->cpu_rt_period, UINT64_MAX,
	                  &cpu->realtime_period));
	TRY(flag_signed("cpu-rt-runtime", flags->cpu_rt_runtime, &cpu->realtime_runtime));
	out->pids.limit.set = flags->pids_limit;
	out->block_io.weight = (uint16_t)weight;
	cpu->burst.set = flags->cpu_burst;
	cpu->idle.set = flags->cpu_idle;
	cpu->cpus = flags->cpuset_cpus;
	cpu->mems = flags->cpuset_mems;
	return oci_resources_check(out);
}

static int from_file(struct arena *arena, const char *path, struct oci_resources *out)
{
	struct buffer text;

	if (streq(path, "-")) {
		path = "standard input";
		if (fd_read_all(arena, STDIN_FILENO, JSON_MAX_SIZE, &text) < 0)
			return fail_within(-EINVAL, "%s", path);
	} else {
		TRY(file_read(arena, AT_FDCWD, path, JSON_MAX_SIZE, &text));
	}
	return schema_parse(arena, &oci_resources_schema, path, text, out);
}

static int update(const struct invocation *call)
{
	const struct update_flags *flags = call->flags;
	const struct oci_intel_rdt rdt = { .l3_cache_schema = flags->l3_cache_schema,
		                           .memory_bandwidth_schema = flags->mem_bw_schema };
	autocontainer struct container container = CONTAINER_INIT;
	struct oci_resources resources = {};

	TRY(open_named(call, &container));
	TRY(flags->resources ? from_file(call->arena, flags->resources, &resources)
	                     : from_flags(flags, &resources));
	return enforce_update(&container, &resources,
	                      flags->l3_cache_schema || flags->mem_bw_schema ? &rdt : nullptr);
}

#define UPDATE struct update_flags
static const struct flag update_flags[] = {
	FLAG("resources", 'r', UPDATE, resources, "FILE",
	     "read the limits from FILE, or - for standard input, in place of the flags"),
	FLAG("memory", 0, UPDATE, memory, "SIZE", "memory limit, or -1 for none"),
	FLAG("memory-reservation", 0, UPDATE, memory_reservation, "SIZE", "soft memory limit"),
	FLAG("memory-swap", 0, UPDATE, memory_swap, "SIZE", "limit on memory and swap together"),
	FLAG("pids-limit", 0, UPDATE, pids_limit, "N", "most processes and threads, or -1"),
	FLAG("blkio-weight", 0, UPDATE, blkio_weight, "N", "I/O weight, from 10 to 1000"),
	FLAG("cpu-share", 0, UPDATE, cpu_share, "N", "CPU weight, where 1024 is the usual"),
	FLAG("cpu-period", 0, UPDATE, cpu_period, "USEC", "the period of the CPU quota"),
	FLAG("cpu-quota", 0, UPDATE, cpu_quota, "USEC", "CPU time in each period, or -1"),
	FLAG("cpu-burst", 0, UPDATE, cpu_burst, "USEC", "unused quota that may be saved up"),
	FLAG("cpu-idle", 0, UPDATE, cpu_idle, "0|1", "run only when the host is otherwise idle"),
	FLAG("cpu-rt-period", 0, UPDATE, cpu_rt_period, "USEC", "the real-time period"),
	FLAG("cpu-rt-runtime", 0, UPDATE, cpu_rt_runtime, "USEC", "real-time CPU in each period"),
	FLAG("cpuset-cpus", 0, UPDATE, cpuset_cpus, "LIST", "the CPUs to use"),
	FLAG("cpuset-mems", 0, UPDATE, cpuset_mems, "LIST", "the memory nodes to use"),
	FLAG("l3-cache-schema", 0, UPDATE, l3_cache_schema, "SCHEMA", "Intel RDT cache allocation"),
	FLAG("mem-bw-schema", 0, UPDATE, mem_bw_schema, "SCHEMA", "Intel RDT memory bandwidth"),
	{ nullptr },
};

const struct verb verb_update = {
	.name = "update",
	.operands = "ID",
	.summary = "Change a container's resource limits",
	.min_operands = 1,
	.max_operands = 1,
	.flags = update_flags,
	.flags_size = sizeof(UPDATE),
	.run = update,
};
