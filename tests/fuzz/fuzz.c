#include "fuzz.h"

#include <assert.h>

#include "base/error.h"
#include "base/log.h"
#include "cgroup/devices.h"

bool fuzz_parse(struct arena *arena, const struct schema *schema, const uint8_t *data, size_t size,
                void *out)
{
	const struct buffer text = { arena_strndup(arena, (const char *)data, size), size };

	log_disable();
	if (schema_parse(arena, schema, "input.json", text, out) == 0)
		return true;
	assert(text_after(error_text(), "input.json: "));
	return false;
}

void fuzz_check_process(const struct oci_process *process)
{
	assert(process->args.count > 0 && !process->args.items[process->args.count]);
	assert(process->cwd[0] == '/');
	/* To the kernel, -1 means "leave it as it is", which would be root. */
	assert(process->user.uid != UINT32_MAX && process->user.gid != UINT32_MAX);
	FOREACH (entry, process->env)
		assert(strchr(*entry, '=') > *entry);
	FOREACH (limit, process->rlimits)
		assert(limit->soft <= limit->hard);
}

static void translate(struct arena *arena, const struct oci_resources *resources,
                      const char *controllers)
{
	struct hierarchy hierarchy = { .controllers = controllers, .path = "/dev/null/cgroup" };
	const struct cgroup cgroup = { .hierarchies = { &hierarchy, 1 } };
	struct device_policy policy;
	setting_list settings = {};

	if (settings_from_resources(arena, &cgroup, resources, &settings) < 0 ||
	    device_policy_build(arena, resources, &policy) < 0 ||
	    device_policy_to_v1(arena, &policy, &hierarchy, &settings) < 0)
		assert(text_after(error_text(), "linux.resources."));
	FOREACH (setting, settings)
		assert(setting->file[0] != '.' && !strchr(setting->file, '/') && setting->value);
}

void fuzz_check_resources(struct arena *arena, const struct oci_resources *resources)
{
	translate(arena, resources, "");
	translate(arena, resources, "memory,cpu,cpuset,pids,blkio,hugetlb,net_cls,net_prio,rdma");
	FOREACH (entry, resources->unified)
		assert(entry->key[0] != '.' && !strchr(entry->key, '/'));
}
