#include "policy/ceilings.h"

#include "base/error.h"

enum {
	DEFAULT_PERIOD_US = 100000,
	MAX_PERIOD_US = 1000000, /* the kernel's */
};

/* Engines write 0 for "not set", and -1 for "no limit". */
static void lower(int64_t *limit, uint64_t ceiling, bool if_unset)
{
	if (ceiling != 0 && (*limit == 0 ? if_unset : (uint64_t)*limit > ceiling))
		*limit = (int64_t)ceiling;
}

static int refuse(const char *field, const char *limit)
{
	return fail(EPERM, "%s: would get round the policy's limits.%s", field, limit);
}

/* These are written after the other fields, and would replace them. */
static int check_unified(const struct policy_limits *ceilings, pair_list unified)
{
	const struct guarded {
		const char *file, *limit;
		uint64_t ceiling;
	} files[] = {
		{ "memory.max", "memory", ceilings->memory },
		{ "memory.swap.max", "memory", ceilings->memory },
		{ "cpu.max", "cpus", ceilings->millicpus },
		{ "cpu.max.burst", "cpus", ceilings->millicpus },
		{ "pids.max", "pids", ceilings->pids },
	};

	FOREACH (entry, unified)
		FOREACH_IN_TABLE (guarded, files)
			if (guarded->ceiling != 0 && streq(entry->key, guarded->file) &&
			    !streq(entry->value, "0"))
				return fail_within(refuse(entry->key, guarded->limit),
				                   "linux.resources.unified");
	return 0;
}

static int lower_cpu(uint64_t millicpus, struct oci_cpu *cpu, uint64_t usual_period, bool is_new)
{
	if (cpu->realtime_runtime != 0)
		return refuse("linux.resources.cpu.realtimeRuntime", "cpus");
	if (!is_new && cpu->quota == 0 && cpu->period == 0)
		return 0;
	/* A quota means nothing without its period, so the two are always written together. */
	if (cpu->period == 0)
		cpu->period = usual_period != 0 ? usual_period : DEFAULT_PERIOD_US;
	if (cpu->period > MAX_PERIOD_US || cpu->period * millicpus < 1000)
		return fail(EINVAL, "linux.resources.cpu.period: is out of range");
	lower(&cpu->quota, cpu->period * millicpus / 1000, true);
	if (cpu->burst.value > (uint64_t)cpu->quota)
		cpu->burst.value = (uint64_t)cpu->quota;
	return 0;
}

static int lower_all(const struct policy_limits *ceilings, struct oci_resources *resources,
                     const struct oci_config *config, bool is_new)
{
	struct oci_memory *memory = &resources->memory;
	struct maybe_signed *pids = &resources->pids.limit;

	TRY(check_unified(ceilings, resources->unified));
	oci_resources_upgrade(resources, config->version);
	lower(&memory->limit, ceilings->memory, is_new);
	lower(&memory->swap, ceilings->memory, memory->limit != 0); /* it counts memory too */
	if (memory->reservation > 0)
		lower(&memory->reservation, ceilings->memory, false);
	if (ceilings->pids != 0 && (pids->set || is_new)) {
		lower(&pids->value, ceilings->pids, !pids->set);
		pids->set = true;
	}
	return ceilings->millicpus == 0 ? 0
	                                : lower_cpu(ceilings->millicpus, &resources->cpu,
	                                            config->os.resources.cpu.period, is_new);
}

int ceilings_apply(struct arena *arena, const struct policy_limits *ceilings,
                   struct oci_config *config)
{
	if (!policy_has_limits(ceilings))
		return 0;
	if (ceilings->memory != 0 && config->vm && config->vm->hardware.memory > ceilings->memory)
		return refuse("vm.hwConfig.memory", "memory");
	/* Or the container's root could write its own limits. */
	FOREACH (mount, config->mounts)
		if (text_after(mount->type, "cgroup"))
			oci_mount_make_read_only(arena, mount);
	return lower_all(ceilings, &config->os.resources, config, true);
}

int ceilings_apply_to_update(const struct policy_limits *ceilings, const struct oci_config *config,
                             struct oci_resources *update)
{
	return lower_all(ceilings, update, config, false);
}
