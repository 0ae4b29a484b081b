#include "oci/resources.h"

#include "base/error.h"

static int finish_device_number(struct maybe_signed *number, const char *field)
{
	if (!number->set)
		number->value = -1;
	if (number->value < -1 || number->value > INT32_MAX)
		return fail(EINVAL, "%s: is not a device number", field);
	return 0;
}

static int finish_device_rule(struct arena *, void *value, const struct json *)
{
	static const char letters[] = "mrw";
	struct oci_device_rule *rule = value;

	if (!is_set(rule->type))
		rule->type = "a";
	if (!text_has_word("a b c", " ", rule->type))
		return fail(EINVAL, "type: \"%s\" is not a, b or c", rule->type);
	if (!is_set(rule->access_letters))
		rule->access_letters = letters;
	for (const char *letter = rule->access_letters; *letter; letter++) {
		const char *known = strchr(letters, *letter);

		if (!known)
			return fail(EINVAL, "access: \"%s\" is not made of r, w and m",
			            rule->access_letters);
		rule->access |= 1U << (known - letters);
	}
	TRY(finish_device_number(&rule->major, "major"));
	return finish_device_number(&rule->minor, "minor");
}

static const struct field device_rule_fields[] = {
	OPTIONAL("allow", struct oci_device_rule, allow),
	OPTIONAL("type", struct oci_device_rule, type),
	OPTIONAL("major", struct oci_device_rule, major),
	OPTIONAL("minor", struct oci_device_rule, minor),
	OPTIONAL("access", struct oci_device_rule, access_letters),
	{ nullptr },
};
static const struct schema device_rule =
	OBJECT_OF(struct oci_device_rule, device_rule_fields, finish_device_rule);

static const struct field memory_fields[] = {
	OPTIONAL("limit", struct oci_memory, limit),
	OPTIONAL("reservation", struct oci_memory, reservation),
	OPTIONAL("swap", struct oci_memory, swap),
	OPTIONAL("kernel", struct oci_memory, kernel),
	OPTIONAL("kernelTCP", struct oci_memory, kernel_tcp),
	OPTIONAL("swappiness", struct oci_memory, swappiness),
	OPTIONAL_AS("useHierarchy", struct oci_memory, use_hierarchy, &schema_maybe_bool),
	OPTIONAL("disableOOMKiller", struct oci_memory, disable_oom_killer),
	OPTIONAL("checkBeforeUpdate", struct oci_memory, check_before_update),
	{ nullptr },
};
static const struct schema memory = OBJECT_OF(struct oci_memory, memory_fields, nullptr);

static const struct field cpu_fields[] = {
	OPTIONAL("shares", struct oci_cpu, shares),
	OPTIONAL("quota", struct oci_cpu, quota),
	OPTIONAL("burst", struct oci_cpu, burst),
	OPTIONAL("period", struct oci_cpu, period),
	OPTIONAL("realtimeRuntime", struct oci_cpu, realtime_runtime),
	OPTIONAL("realtimePeriod", struct oci_cpu, realtime_period),
	OPTIONAL("cpus", struct oci_cpu, cpus),
	OPTIONAL("mems", struct oci_cpu, mems),
	OPTIONAL("idle", struct oci_cpu, idle),
	{ nullptr },
};
static const struct schema cpu = OBJECT_OF(struct oci_cpu, cpu_fields, nullptr);

static const struct field pids_fields[] = { OPTIONAL("limit", struct oci_pids, limit),
	                                    { nullptr } };
static const struct schema pids = OBJECT_OF(struct oci_pids, pids_fields, nullptr);

static const struct field io_device_fields[] = {
	REQUIRED("major", struct oci_io_device, major),
	REQUIRED("minor", struct oci_io_device, minor),
	OPTIONAL("weight", struct oci_io_device, weight),
	OPTIONAL("leafWeight", struct oci_io_device, leaf_weight),
	OPTIONAL("rate", struct oci_io_device, rate),
	{ nullptr },
};
static const struct schema io_device = OBJECT_OF(struct oci_io_device, io_device_fields, nullptr);
static const struct schema io_devices = { SCHEMA_LIST, .element = &io_device };

static const struct field block_io_fields[] = {
	OPTIONAL("weight", struct oci_block_io, weight),
	OPTIONAL("leafWeight", struct oci_block_io, leaf_weight),
	OPTIONAL_AS("weightDevice", struct oci_block_io, weights, &io_devices),
	OPTIONAL_AS("throttleReadBpsDevice", struct oci_block_io, read_bps, &io_devices),
	OPTIONAL_AS("throttleWriteBpsDevice", struct oci_block_io, write_bps, &io_devices),
	OPTIONAL_AS("throttleReadIOPSDevice", struct oci_block_io, read_iops, &io_devices),
	OPTIONAL_AS("throttleWriteIOPSDevice", struct oci_block_io, write_iops, &io_devices),
	{ nullptr },
};
static const struct schema block_io = OBJECT_OF(struct oci_block_io, block_io_fields, nullptr);

static int finish_hugepage(struct arena *, void *value, const struct json *)
{
	const char *size = ((const struct oci_hugepage_limit *)value)->page_size;
	const size_t digits = strspn(size, "0123456789");

	if (digits == 0 || !text_has_word("KB MB GB", " ", size + digits))
		return fail(EINVAL, "pageSize: \"%s\" is not a size such as 2MB", size);
	return 0;
}

static const struct field hugepage_fields[] = {
	REQUIRED("pageSize", struct oci_hugepage_limit, page_size),
	REQUIRED("limit", struct oci_hugepage_limit, limit),
	{ nullptr },
};
static const struct schema hugepage =
	OBJECT_OF(struct oci_hugepage_limit, hugepage_fields, finish_hugepage);

static const struct field priority_fields[] = {
	REQUIRED("name", struct oci_interface_priority, name),
	REQUIRED("priority", struct oci_interface_priority, priority),
	{ nullptr },
};
static const struct schema priority =
	OBJECT_OF(struct oci_interface_priority, priority_fields, nullptr);

static const struct field network_fields[] = {
	OPTIONAL("classID", struct oci_network, class_id),
	OPTIONAL_AS("priorities", struct oci_network, priorities, LIST_OF(&priority)),
	{ nullptr },
};
static const struct schema network = OBJECT_OF(struct oci_network, network_fields, nullptr);

static const struct field rdma_fields[] = {
	OPTIONAL("hcaHandles", struct oci_rdma_limits, handles),
	OPTIONAL("hcaObjects", struct oci_rdma_limits, objects),
	{ nullptr },
};
static const struct schema rdma = OBJECT_OF(struct oci_rdma_limits, rdma_fields, nullptr);

static int check_unified_key(const char *key)
{
	/* These are not limits: they would move, freeze or kill processes, the host's included. */
	static const char actions[] = "cgroup.procs cgroup.threads cgroup.kill cgroup.freeze";

	if (key[0] == '.' || !strchr(key, '.') || strchr(key, '/'))
		return fail(EINVAL, "unified: \"%s\" is not of the form CONTROLLER.FILE", key);
	if (text_has_word(actions, " ", key))
		return fail(EINVAL, "unified: %s is not a setting", key);
	return 0;
}

int oci_resources_check(const struct oci_resources *resources)
{
	const struct oci_memory *limits = &resources->memory;

	if (limits->limit < -1 || limits->swap < -1 || limits->reservation < -1)
		return fail(EINVAL, "memory: a limit, swap or reservation is below -1");
	if (limits->swap > 0 && limits->swap < limits->limit)
		return fail(EINVAL, "memory.swap: counts memory too, so cannot be below the limit");
	if (limits->swap > 0 && limits->limit == -1)
		return fail(EINVAL, "memory.swap: needs a memory limit");
	FOREACH (entry, resources->rdma)
		if (!entry->limits.handles.set && !entry->limits.objects.set)
			return fail(EINVAL, "rdma.%s: needs hcaHandles or hcaObjects",
			            entry->device);
	FOREACH (entry, resources->unified)
		TRY(check_unified_key(entry->key));
	return 0;
}

static int finish_resources(struct arena *, void *value, const struct json *)
{
	return oci_resources_check(value);
}

static const struct field resources_fields[] = {
	OPTIONAL_AS("devices", struct oci_resources, devices, LIST_OF(&device_rule)),
	OPTIONAL_AS("memory", struct oci_resources, memory, &memory),
	OPTIONAL_AS("cpu", struct oci_resources, cpu, &cpu),
	OPTIONAL_AS("pids", struct oci_resources, pids, &pids),
	OPTIONAL_AS("blockIO", struct oci_resources, block_io, &block_io),
	OPTIONAL_AS("hugepageLimits", struct oci_resources, hugepages, LIST_OF(&hugepage)),
	OPTIONAL_AS("network", struct oci_resources, network, &network),
	OPTIONAL_AS("rdma", struct oci_resources, rdma, MAP_OF(&rdma)),
	OPTIONAL("unified", struct oci_resources, unified),
	{ nullptr },
};
const struct schema oci_resources_schema =
	OBJECT_OF(struct oci_resources, resources_fields, finish_resources);
