#include "container/limits.h"

#include <sched.h>
#include <sys/mount.h>

#include "base/error.h"
#include "base/privilege.h"
#include "cgroup/members.h"
#include "cgroup/systemd.h"
#include "container/channel.h"
#include "container/record.h"

static int plan_settings(struct container *container, struct limits *limits)
{
	const struct oci_resources *resources = limits->resources;
	const struct cgroup *cgroup = limits->cgroup;
	struct hierarchy *devices = cgroup_hierarchy_of(cgroup, "devices");

	*limits = (struct limits){ limits->cgroup, resources, limits->slice };
	if (!resources)
		return 0;
	TRY(settings_from_resources(&container->arena, cgroup, resources, &limits->settings));
	/* Only the host's root can set device rules, and others have no devices to give away. */
	if (is_rootless())
		return 0;
	TRY(device_policy_build(&container->arena, resources, &limits->devices));
	if (devices && !hierarchy_is_v2(devices))
		return device_policy_to_v1(&container->arena, &limits->devices, devices,
		                           &limits->settings);
	if (!devices && resources->devices.count > 0 &&
	    !(limits->devices.allow_by_default && limits->devices.rules.count == 0))
		return fail(ENOTSUP, "linux.resources.devices: there is no cgroup to apply it in");
	limits->device_program = devices;
	return 0;
}

int limits_plan(struct container *container, const struct create_options *options, const char *path,
                struct limits *limits)
{
	struct cgroup *cgroup = limits->cgroup;
	int result;

	if (options->cgroup_manager == CGROUP_MANAGER_SYSTEMD) {
		/* Our own cgroups tell each controller's version, and are not recorded. */
		TRY(systemd_name_unit(&container->arena, cgroup, path, container->id,
		                      &limits->slice));
		TRY(cgroup_locate(&container->arena, cgroup, container->proc, 0, cgroup->unit));
		result = plan_settings(container, limits);
		cgroup->hierarchies = (typeof(cgroup->hierarchies)){};
		return result;
	}
	if (options->cgroup_manager == CGROUP_MANAGER_FS) {
		TRY(cgroup_locate(&container->arena, cgroup, container->proc, 0,
		                  is_set(path) ? path : container->id));
		if (options->rootless_cgroups)
			cgroup_keep_writable(cgroup);
		TRY(cgroup_check_unused(cgroup));
	}
	return plan_settings(container, limits);
}

/* On a hybrid host, v2 is only there to track processes, unless a limit needs what it has. */
static bool needs_controllers(const struct limits *limits, const struct hierarchy *v2)
{
	FOREACH (setting, limits->settings)
		if (setting->hierarchy == v2)
			return true;
	return streq(v2->mount, CGROUP_ROOT);
}

int limits_create_cradle(const struct limits *limits, int *out)
{
	struct hierarchy *v2 = cgroup_v2(limits->cgroup);

	*out = -1;
	if (!v2)
		return 0;
	TRY(hierarchy_create(v2, needs_controllers(limits, v2)));
	return *out = hierarchy_open(v2);
}

static int start_unit(struct container *container, struct limits *limits, pid_t pid,
                      const char **path)
{
	struct cgroup *cgroup = limits->cgroup;
	const struct hierarchy *managed;
	struct cgroup actual = {};

	TRY(systemd_start(cgroup, limits->slice, pid, limits->settings));
	TRY(cgroup_locate(&container->arena, &actual, container->proc, pid, ""));
	managed = cgroup_hierarchy_of(&actual, "name=systemd");
	if (!managed || !strstr(managed->path, ".scope"))
		return fail(ENOENT, "systemd has not moved the container into %s", cgroup->unit);
	/* v1 controllers that systemd does not manage get the same path. */
	*path = managed->path + strlen(managed->mount);
	TRY(cgroup_locate(&container->arena, cgroup, container->proc, 0, *path));
	TRY(record_save(container));
	return plan_settings(container, limits);
}

/* As systemd inside a container needs. */
int limits_delegate(struct container *container)
{
	const struct oci_config *config = container->config;
	uint32_t owner = config->process->user.uid;

	if (!(config->os.new_namespaces & CLONE_NEWCGROUP) || is_rootless() ||
	    (oci_has_namespace(&config->os, CLONE_NEWUSER) &&
	     !oci_id_to_host(config->os.maps.uids, owner, &owner)))
		return 0;
	FOREACH (mount, config->mounts)
		if (owner != 0 && text_after(mount->type, "cgroup") &&
		    streq(mount->destination, CGROUP_ROOT) &&
		    !((mount->attributes.set | mount->recursive_attributes.set) &
		      MOUNT_ATTR_RDONLY))
			return cgroup_delegate(&container->record.cgroup, owner);
	return 0;
}

int limits_apply(struct container *container, struct limits *limits, pid_t pid, const char **path)
{
	struct cgroup *cgroup = limits->cgroup;

	*path = "";
	if (cgroup->unit)
		TRY(start_unit(container, limits, pid, path));
	FOREACH (hierarchy, cgroup->hierarchies)
		if (!hierarchy_is_v2(hierarchy))
			TRY(hierarchy_create(hierarchy, false));
	TRY(cgroup_claim(cgroup, container->record.created));
	TRY(settings_write(limits->settings));
	return limits->device_program
	               ? device_policy_attach(&limits->devices, limits->device_program)
	               : 0;
}

/* Only after making them can the runtime say where systemd put them. */
int limits_enter(struct container *container, struct cgroup *cgroup, int channel)
{
	automessage struct message go = { .fd = -1 };

	TRY(channel_await_go(channel, &go));
	if (cgroup->unit)
		TRY(cgroup_locate(&container->arena, cgroup, container->proc, 0, go.text));
	return cgroup_join_v1(cgroup);
}
