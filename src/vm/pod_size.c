/* A pod's machine is sized by the limits of the pod's cgroup, and by what its engine announces. */
#include "vm/pod.h"

#include <inttypes.h>

#include "base/error.h"
#include "vm/size.h"

/* The number in word `index` of a file in the pod's cgroup, or 0 if it is not a limit. */
static uint64_t limit_in(struct arena *arena, struct hierarchy *hierarchy, const char *file,
                         unsigned index)
{
	const char *text;
	uint64_t limit;

	if (!hierarchy ||
	    hierarchy_read(arena, hierarchy, arena_printf(arena, "../%s", file), &text) < 0)
		return 0;
	for (; index > 0; index--)
		text += strcspn(text, " ") + (strchr(text, ' ') != nullptr);
	text = arena_strndup(arena, text, strcspn(text, " \n"));
	return parse_unsigned(text, VMM_MAX_MEMORY, &limit) < 0 ? 0 : limit;
}

static struct oci_resources cgroup_limits(struct arena *arena, const struct cgroup *cgroup)
{
	struct hierarchy *memory = cgroup_hierarchy_of(cgroup, "memory");
	struct hierarchy *cpu = cgroup_hierarchy_of(cgroup, "cpu");
	const bool v2 = cpu && hierarchy_is_v2(cpu);

	return (struct oci_resources){
		.memory.limit = (int64_t)limit_in(arena, memory,
		                                  v2 ? "memory.max" : "memory.limit_in_bytes", 0),
		.cpu.quota = (int64_t)limit_in(arena, cpu, v2 ? "cpu.max" : "cpu.cfs_quota_us", 0),
		.cpu.period = limit_in(arena, cpu, v2 ? "cpu.max" : "cpu.cfs_period_us", v2),
	};
}

/* The engine's sum over the containers that have a limit. It is only a hint, so it may be 0. */
static uint64_t announced(struct arena *arena, const struct oci_config *config,
                          const char *containerd_key, const char *crio_member)
{
	const char *text = oci_annotation(config, containerd_key);
	const char *all = oci_annotation(config, "io.kubernetes.cri-o.PodLinuxResources");
	const struct json *tree;
	uint64_t value;

	if (!is_set(text) && is_set(all) &&
	    json_parse(arena, (struct buffer){ arena_printf(arena, "%s", all), strlen(all) },
	               &tree) == 0 &&
	    (tree = json_get(tree, crio_member)) && tree->type == JSON_NUMBER)
		text = tree->text;
	return !text || parse_unsigned(text, VMM_MAX_MEMORY / 2, &value) < 0 ? 0 : value;
}

/*
 * The pod's cgroup has a limit only if every container has. Those with none share the default.
 * A limit of the sandbox's own, such as a policy's, has sized the machine already.
 */
int pod_size_machine(struct container *container, const struct oci_config *config,
                     struct machine *machine)
{
	struct arena *arena = &container->arena;
	const struct oci_resources *own = &config->os.resources;
	const struct oci_resources limits = cgroup_limits(arena, &container->record.cgroup);
	const struct oci_cpu cpu = {
		.quota = (int64_t)announced(arena, config, "io.kubernetes.cri.sandbox-cpu-quota",
		                            "cpu_quota"),
		.period = announced(arena, config, "io.kubernetes.cri.sandbox-cpu-period",
		                    "cpu_period"),
	};
	uint64_t *usable = &container->record.vm_memory;

	if (size_cpus_for(&own->cpu) == 0 &&
	    (limits.cpu.quota > 0 || size_cpus_for(&cpu) > machine->cpus))
		machine->cpus = size_cpus_for(limits.cpu.quota > 0 ? &limits.cpu : &cpu);
	container->record.vm_cpus = machine->cpus;
	if (own->memory.limit > 0 &&
	    (limits.memory.limit == 0 ||
	     size_on_host(machine->memory) <= (uint64_t)limits.memory.limit))
		return 0;
	if (limits.memory.limit == 0) {
		*usable += announced(arena, config, "io.kubernetes.cri.sandbox-memory",
		                     "memory_limit_in_bytes");
		machine->memory = size_guest_for(*usable);
		return 0;
	}
	*usable = (uint64_t)limits.memory.limit;
	machine->memory = size_guest_within(*usable);
	if (machine->memory < VMM_MIN_MEMORY)
		return fail(ERANGE,
		            "the pod's memory limit of %" PRIu64 " bytes leaves no room for a "
		            "microVM: raise it, or give the RuntimeClass an overhead",
		            *usable);
	return 0;
}
