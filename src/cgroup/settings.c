#include "cgroup/settings.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/sysinfo.h>

#include "base/error.h"
#include "base/log.h"

/* Collects the settings of one controller at a time. */
struct translator {
	struct arena *arena;
	setting_list *settings;
	struct hierarchy *hierarchy; /* nullptr if the controller is not to be had */
	bool v2;
};

static PRINTF(4) struct setting *set(struct translator *t, const char *field, const char *file,
                                     const char *format, ...)
{
	struct setting *setting = LIST_APPEND(t->arena, *t->settings);
	autofree char *value = nullptr;
	va_list args;

	va_start(args, format);
	if (vasprintf(&value, format, args) < 0)
		value = nullptr;
	va_end(args);
	*setting = (struct setting){ t->hierarchy, field, file,
		                     arena_printf(t->arena, "%s", (char *)allocated(value)) };
	return setting;
}

/* A negative limit is none. */
static struct setting *set_limit(struct translator *t, const char *field, const char *file,
                                 int64_t limit)
{
	return limit < 0 ? set(t, field, file, "%s", t->v2 ? "max" : "-1")
	                 : set(t, field, file, "%" PRId64, limit);
}

static int only_in_v1(const char *field)
{
	return fail(ENOTSUP, "linux.resources.%s: cgroup v2 has no such setting", field);
}

/* What an existing cgroup holds, for an update that gives half of a pair of values. */
static const char *current(struct translator *t, const char *file, const char *initial)
{
	const char *value;

	return t->hierarchy && hierarchy_read(t->arena, t->hierarchy, file, &value) == 0 ? value
	                                                                                 : initial;
}

static bool host_has_swap(void)
{
	struct sysinfo info;

	return sysinfo(&info) < 0 || info.totalswap > 0;
}

static int translate_swap(struct translator *t, const struct oci_memory *memory)
{
	int64_t swap = memory->swap == 0 && memory->limit < 0 ? -1 : memory->swap;
	int64_t limit = memory->limit;

	if (swap == 0)
		return 0;
	/* The spec and v1 count memory and swap together, and v2 swap alone. */
	if (t->v2 && swap > 0) {
		if (limit == 0 &&
		    parse_signed(current(t, "memory.max", "max"), 0, swap, &limit) < 0)
			return fail(EINVAL, "linux.resources.memory.swap: needs a memory limit "
			                    "that is no larger");
		swap -= limit;
	}
	set_limit(t, "memory.swap", t->v2 ? "memory.swap.max" : "memory.memsw.limit_in_bytes", swap)
		->optional = swap < 0 || !host_has_swap();
	return 0;
}

static int translate_memory(struct translator *t, const struct oci_resources *resources)
{
	const struct oci_memory *memory = &resources->memory;
	const bool has_swappiness =
		memory->swappiness.set && memory->swappiness.value != UINT64_MAX;
	int64_t usage;

	if (memory->kernel > 0)
		return fail(ENOTSUP, "linux.resources.memory.kernel: Linux no longer enforces it; "
		                     "memory.limit covers kernel memory");
	if (t->v2 && memory->kernel_tcp > 0)
		return only_in_v1("memory.kernelTCP");
	/* v1 refuses by itself, where v2 would kill. */
	if (t->v2 && memory->check_before_update && memory->limit > 0 &&
	    parse_signed(current(t, "memory.current", "0"), 0, memory->limit - 1, &usage) < 0)
		return fail(EBUSY, "linux.resources.memory.limit: is below the current usage");
	if (memory->limit != 0)
		set_limit(t, "memory.limit", t->v2 ? "memory.max" : "memory.limit_in_bytes",
		          memory->limit);
	if (memory->reservation != 0)
		set_limit(t, "memory.reservation",
		          t->v2 ? "memory.low" : "memory.soft_limit_in_bytes", memory->reservation);
	if (t->v2 && (has_swappiness || memory->disable_oom_killer))
		log_warning("cgroup v2 has neither memory.swappiness nor memory.disableOOMKiller");
	if (!t->v2 && memory->kernel_tcp != 0)
		set_limit(t, "memory.kernelTCP", "memory.kmem.tcp.limit_in_bytes",
		          memory->kernel_tcp);
	if (!t->v2 && has_swappiness)
		set(t, "memory.swappiness", "memory.swappiness", "%" PRIu64,
		    memory->swappiness.value);
	if (!t->v2 && memory->disable_oom_killer)
		set(t, "memory.disableOOMKiller", "memory.oom_control", "1");
	return translate_swap(t, memory);
}

/* The curve that runc and Kubernetes use: it maps 2, 1024 and 262144 to 1, 100 and 10000. */
static uint64_t weight_of_shares(uint64_t shares)
{
	const double bits = log2((double)(shares < 2 ? 2 : shares > 262144 ? 262144 : shares));

	return (uint64_t)ceil(exp2((bits - 1) * (bits + 126) / 612 * log2(10)) - 1e-9);
}

static void translate_bandwidth_v2(struct translator *t, const struct oci_cpu *cpu)
{
	char *period =
		arena_printf(t->arena, "%s",
	                     cpu->quota && cpu->period ? "" : current(t, "cpu.max", "max 100000"));
	const char *quota = strsep(&period, " ");

	if (cpu->quota != 0)
		quota = cpu->quota < 0 ? "max" : arena_printf(t->arena, "%" PRId64, cpu->quota);
	if (cpu->period != 0)
		period = arena_printf(t->arena, "%" PRIu64, cpu->period);
	set(t, "cpu.quota", "cpu.max", "%s %s", quota, period);
}

static int translate_cpu(struct translator *t, const struct oci_resources *resources)
{
	const struct oci_cpu *cpu = &resources->cpu;

	if (t->v2 && (cpu->realtime_period || cpu->realtime_runtime))
		return only_in_v1(cpu->realtime_runtime ? "cpu.realtimeRuntime"
		                                        : "cpu.realtimePeriod");
	if (cpu->idle.set)
		set(t, "cpu.idle", "cpu.idle", "%" PRId64, cpu->idle.value);
	/* An idle cgroup has a fixed weight. */
	if (cpu->shares != 0 && cpu->idle.value == 0)
		set(t, "cpu.shares", t->v2 ? "cpu.weight" : "cpu.shares", "%" PRIu64,
		    t->v2 ? weight_of_shares(cpu->shares) : cpu->shares);
	if (t->v2 && (cpu->quota || cpu->period))
		translate_bandwidth_v2(t, cpu);
	if (!t->v2 && cpu->period != 0)
		set(t, "cpu.period", "cpu.cfs_period_us", "%" PRIu64, cpu->period);
	if (!t->v2 && cpu->quota != 0)
		set_limit(t, "cpu.quota", "cpu.cfs_quota_us", cpu->quota);
	if (cpu->burst.set)
		set(t, "cpu.burst", t->v2 ? "cpu.max.burst" : "cpu.cfs_burst_us", "%" PRIu64,
		    cpu->burst.value)
			->optional = cpu->burst.value == 0;
	if (cpu->realtime_period != 0)
		set(t, "cpu.realtimePeriod", "cpu.rt_period_us", "%" PRIu64, cpu->realtime_period);
	if (cpu->realtime_runtime != 0)
		set_limit(t, "cpu.realtimeRuntime", "cpu.rt_runtime_us", cpu->realtime_runtime);
	return 0;
}

static int translate_cpuset(struct translator *t, const struct oci_resources *resources)
{
	if (is_set(resources->cpu.cpus))
		set(t, "cpu.cpus", "cpuset.cpus", "%s", resources->cpu.cpus);
	if (is_set(resources->cpu.mems))
		set(t, "cpu.mems", "cpuset.mems", "%s", resources->cpu.mems);
	return 0;
}

static int translate_pids(struct translator *t, const struct oci_resources *resources)
{
	const struct maybe_signed limit = resources->pids.limit;

	if (limit.set && limit.value < 0)
		set(t, "pids.limit", "pids.max", "max")->optional = true;
	else if (limit.set) /* the first process is already there, so 0 and 1 are the same */
		set(t, "pids.limit", "pids.max", "%" PRId64, limit.value ? limit.value : 1);
	return 0;
}

/* The BFQ scheduler has files of its own, on the spec's scale. `device` is "" or "M:m ". */
static void set_io_weight(struct translator *t, const char *device, unsigned weight)
{
	const char *suffix = *device && !t->v2 ? "_device" : "";
	const unsigned v2_weight = weight < 10 ? 1 : 1 + (weight - 10) * 9999 / 990;
	const char *controller = t->v2 ? "io" : "blkio";
	struct setting *setting = set(t, *device ? "blockIO.weightDevice" : "blockIO.weight",
	                              arena_printf(t->arena, "%s.bfq.weight%s", controller, suffix),
	                              "%s%u", device, weight);

	setting->other_file = arena_printf(t->arena, "%s.weight%s", controller, suffix);
	setting->other_value = arena_printf(t->arena, "%s%u", device, t->v2 ? v2_weight : weight);
}

static void translate_throttles(struct translator *t, const struct oci_block_io *io)
{
	const struct {
		oci_io_device_list devices;
		const char *field, *v1_file, *v2_key;
	} throttles[] = {
		{ io->read_bps, "blockIO.throttleReadBpsDevice", "blkio.throttle.read_bps_device",
		  "rbps" },
		{ io->write_bps, "blockIO.throttleWriteBpsDevice",
		  "blkio.throttle.write_bps_device", "wbps" },
		{ io->read_iops, "blockIO.throttleReadIOPSDevice",
		  "blkio.throttle.read_iops_device", "riops" },
		{ io->write_iops, "blockIO.throttleWriteIOPSDevice",
		  "blkio.throttle.write_iops_device", "wiops" },
	};

	FOREACH_IN_TABLE (throttle, throttles) {
		FOREACH (device, throttle->devices) {
			const char *rate = arena_printf(t->arena, "%" PRIu64, device->rate);

			if (t->v2)
				set(t, throttle->field, "io.max", "%u:%u %s=%s", device->major,
				    device->minor, throttle->v2_key, device->rate ? rate : "max");
			else
				set(t, throttle->field, throttle->v1_file, "%u:%u %s",
				    device->major, device->minor, rate);
		}
	}
}

static int translate_io(struct translator *t, const struct oci_resources *resources)
{
	const struct oci_block_io *io = &resources->block_io;
	bool has_leaf_weight = io->leaf_weight != 0;

	if (io->weight != 0)
		set_io_weight(t, "", io->weight);
	FOREACH (device, io->weights) {
		has_leaf_weight |= device->leaf_weight != 0;
		if (device->weight != 0)
			set_io_weight(
				t, arena_printf(t->arena, "%u:%u ", device->major, device->minor),
				device->weight);
	}
	if (has_leaf_weight)
		return fail(ENOTSUP, "linux.resources.blockIO: Linux no longer has a leafWeight");
	translate_throttles(t, io);
	return 0;
}

static int translate_hugetlb(struct translator *t, const struct oci_resources *resources)
{
	const char *suffix = t->v2 ? "max" : "limit_in_bytes";

	FOREACH (size, resources->hugepages) {
		set(t, "hugepageLimits",
		    arena_printf(t->arena, "hugetlb.%s.%s", size->page_size, suffix), "%" PRIu64,
		    size->limit);
		set(t, "hugepageLimits",
		    arena_printf(t->arena, "hugetlb.%s.rsvd.%s", size->page_size, suffix),
		    "%" PRIu64, size->limit)
			->optional = true;
	}
	return 0;
}

static int translate_net_cls(struct translator *t, const struct oci_resources *resources)
{
	if (resources->network.class_id == 0)
		return 0;
	set(t, "network.classID", "net_cls.classid", "%u", resources->network.class_id);
	return t->v2 ? only_in_v1("network.classID") : 0;
}

static int translate_net_prio(struct translator *t, const struct oci_resources *resources)
{
	FOREACH (entry, resources->network.priorities)
		set(t, "network.priorities", "net_prio.ifpriomap", "%s %u", entry->name,
		    entry->priority);
	return t->v2 && resources->network.priorities.count ? only_in_v1("network.priorities") : 0;
}

static int translate_rdma(struct translator *t, const struct oci_resources *resources)
{
	FOREACH (entry, resources->rdma) {
		if (entry->limits.handles.set)
			set(t, "rdma", "rdma.max", "%s hca_handle=%" PRIu64, entry->device,
			    entry->limits.handles.value);
		if (entry->limits.objects.set)
			set(t, "rdma", "rdma.max", "%s hca_object=%" PRIu64, entry->device,
			    entry->limits.objects.value);
	}
	return 0;
}

static int translate_unified(struct translator *t, const struct oci_resources *resources)
{
	if (resources->unified.count > 0 && !cgroup_host_is_unified())
		return fail(ENOTSUP, "linux.resources.unified: needs a cgroup v2 host");
	FOREACH (entry, resources->unified) {
		char *lines = arena_printf(t->arena, "%s", entry->value);

		/* The kernel takes one line at a time. */
		do
			set(t, "unified", entry->key, "%s", strsep(&lines, "\n"));
		while (is_set(lines));
	}
	return 0;
}

int settings_from_resources(struct arena *arena, const struct cgroup *cgroup,
                            const struct oci_resources *resources, setting_list *out)
{
	static const struct {
		const char *name;
		int (*translate)(struct translator *t, const struct oci_resources *resources);
	} controllers[] = {
		{ "memory", translate_memory },   { "cpu", translate_cpu },
		{ "cpuset", translate_cpuset },   { "pids", translate_pids },
		{ "blkio", translate_io },        { "hugetlb", translate_hugetlb },
		{ "net_cls", translate_net_cls }, { "net_prio", translate_net_prio },
		{ "rdma", translate_rdma },       { "unified", translate_unified },
	};
	struct translator t = { arena, out };

	FOREACH_IN_TABLE (controller, controllers) {
		t.hierarchy = cgroup_hierarchy_of(cgroup, controller->name);
		t.v2 = t.hierarchy && hierarchy_is_v2(t.hierarchy);
		TRY(controller->translate(&t, resources));
	}
	FOREACH (setting, *out)
		if (!setting->hierarchy && !setting->optional)
			return fail(ENOTSUP,
			            "linux.resources.%s: there is no cgroup to apply it in",
			            setting->field);
	return 0;
}

static int write_setting(const struct setting *setting)
{
	int result;

	if (!setting->hierarchy) /* so it is optional */
		return 0;
	result = hierarchy_write(setting->hierarchy, setting->file, setting->value);
	if ((result == -ENOENT || result == -EOPNOTSUPP) && setting->other_file)
		result = hierarchy_write(setting->hierarchy, setting->other_file,
		                         setting->other_value);
	if (result == -ENOENT && setting->optional)
		return 0;
	if (result == -ENOENT)
		return fail(ENOTSUP, "linux.resources.%s: cgroup %s has no %s", setting->field,
		            setting->hierarchy->path, setting->file);
	return result < 0 ? fail_within(result, "linux.resources.%s", setting->field) : 0;
}

int settings_write(setting_list settings)
{
	autoarena struct arena arena = {};
	setting_list refused = {};

	/*
	 * The kernel checks some values against others, such as memory against memory plus swap.
	 * Which must change first depends on the direction, so a refused one gets a second turn.
	 */
	FOREACH (setting, settings) {
		const int result = write_setting(setting);

		if (result == -EINVAL)
			*LIST_APPEND(&arena, refused) = *setting;
		else
			TRY(result);
	}
	FOREACH (setting, refused)
		TRY(write_setting(setting));
	return 0;
}
