#include "container/rdt.h"

#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "base/error.h"

#define RESCTRL "/sys/fs/resctrl"

static const char *class_path(struct container *container)
{
	const char *name = container->config->os.intel_rdt->clos_id;

	return arena_printf(&container->arena, RESCTRL "/%s", is_set(name) ? name : container->id);
}

static const char *monitor_path(struct container *container)
{
	return arena_printf(&container->arena, "%s/mon_groups/%s", class_path(container),
	                    container->id);
}

static int write_in(struct container *container, const char *group, const char *file,
                    const char *line)
{
	struct arena *arena = &container->arena;

	if (file_write_setting(AT_FDCWD, arena_printf(arena, "%s/%s", group, file),
	                       arena_printf(arena, "%s\n", line)) < 0)
		return fail_within(-EINVAL, "linux.intelRdt");
	return 0;
}

int rdt_plan(struct container *container)
{
	const struct oci_intel_rdt *rdt = container->config->os.intel_rdt;
	string_list *own = &container->record.resctrl_groups;
	struct statfs info;

	if (!rdt)
		return 0;
	if (statfs(RESCTRL, &info) < 0 || info.f_type != RDTGROUP_SUPER_MAGIC)
		return fail(ENOTSUP,
		            "linux.intelRdt: no resctrl file system is mounted at " RESCTRL);
	if (!is_set(rdt->clos_id))
		*LIST_APPEND(&container->arena, *own) = class_path(container);
	if (rdt->enable_monitoring)
		*LIST_APPEND(&container->arena, *own) = monitor_path(container);
	return 0;
}

static string_list schemata_of(struct arena *arena, const struct oci_intel_rdt *rdt)
{
	string_list lines = {};

	if (is_set(rdt->l3_cache_schema))
		*LIST_APPEND(arena, lines) = rdt->l3_cache_schema;
	if (is_set(rdt->memory_bandwidth_schema))
		*LIST_APPEND(arena, lines) = rdt->memory_bandwidth_schema;
	FOREACH (line, rdt->schemata)
		*LIST_APPEND(arena, lines) = *line;
	return lines;
}

int rdt_update(struct container *container, const struct oci_intel_rdt *wanted)
{
	const string_list lines = schemata_of(&container->arena, wanted);

	if (lines.count > 0 && !container->config->os.intel_rdt)
		return fail(EINVAL, "linux.intelRdt: the container was created without it");
	FOREACH (line, lines)
		TRY(write_in(container, class_path(container), "schemata", *line));
	return 0;
}

int rdt_create(struct container *container)
{
	const struct oci_intel_rdt *rdt = container->config->os.intel_rdt;
	const char *class;

	if (!rdt)
		return 0;
	class = class_path(container);
	/* A class that is named but not described is one that the operator has set up. */
	if (is_set(rdt->clos_id) && schemata_of(&container->arena, rdt).count == 0) {
		if (access(class, F_OK) < 0)
			return fail_errno("linux.intelRdt.closID: %s", class);
	} else if (mkdir(class, 0755) < 0 && errno != EEXIST) {
		return fail_errno("linux.intelRdt: create %s", class);
	}
	if (rdt->enable_monitoring && mkdir(monitor_path(container), 0755) < 0 && errno != EEXIST)
		return fail_errno("linux.intelRdt: create %s", monitor_path(container));
	return rdt_update(container, rdt);
}

int rdt_add_process(struct container *container, pid_t pid)
{
	const struct oci_intel_rdt *rdt = container->config->os.intel_rdt;
	const char *digits;

	if (!rdt)
		return 0;
	digits = arena_printf(&container->arena, "%d", pid);
	TRY(write_in(container, class_path(container), "tasks", digits));
	return rdt->enable_monitoring
	               ? write_in(container, monitor_path(container), "tasks", digits)
	               : 0;
}

int rdt_remove(const struct container *container)
{
	const string_list own = container->record.resctrl_groups;

	for (size_t i = own.count; i-- > 0;)
		if (rmdir(own.items[i]) < 0 && errno != ENOENT)
			return fail_errno("remove %s", own.items[i]);
	return 0;
}
