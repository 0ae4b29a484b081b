/* The verbs that act on a container as it runs: kill, pause, resume and update. */
#include "container/container.h"

#include <signal.h>
#include <sys/pidfd.h>

#include "base/error.h"
#include "cgroup/members.h"
#include "cgroup/systemd.h"
#include "container/rdt.h"
#include "container/status.h"

/* containerd knows these words. */
static int not_running(const struct container *container)
{
	return fail(ESRCH, "%s: container not running", container->id);
}

int container_kill(struct container *container, int signal, bool all)
{
	const struct cgroup *cgroup = &container->record.cgroup;
	const bool has_cgroup = cgroup->hierarchies.count > 0 &&
	                        !cgroup_is_claimed_by_other(cgroup, container->record.created);
	const int alive = status_find_init(container);
	const bool to_cgroup =
		has_cgroup && (all || (signal == SIGKILL && !container->record.own_pid_namespace));

	TRY(alive);
	if (to_cgroup)
		TRY(cgroup_signal(cgroup, signal));
	if (!alive)
		return all ? 0 : not_running(container);
	if (to_cgroup) {
		/* Init may have left its cgroup, and SIGKILL has to reach it even so. */
		if (signal == SIGKILL)
			pidfd_send_signal(container->pidfd, SIGKILL, nullptr, 0);
		return 0;
	}
	if (pidfd_send_signal(container->pidfd, signal, nullptr, 0) < 0)
		return errno == ESRCH ? not_running(container) : fail_errno("signal the container");
	return signal == SIGKILL && cgroup_is_frozen(cgroup) ? cgroup_thaw(cgroup) : 0;
}

int container_set_paused(struct container *container, bool paused)
{
	const int status = status_lock(container);

	TRY(status);
	if (status == OCI_STOPPED)
		return not_running(container);
	if (paused == (status == OCI_PAUSED))
		return fail(EINVAL, "%s: container %s", container->id,
		            paused ? "not running: it is already paused" : "not paused");
	return cgroup_freeze(&container->record.cgroup, paused);
}

static int tell_systemd(const struct cgroup *cgroup, setting_list settings, bool paused)
{
	/* On v1 it rebuilds the device list from "deny all", and nothing may run meanwhile. */
	const bool hold = !paused && !cgroup_host_is_unified();
	int result;

	if (hold)
		TRY(cgroup_freeze(cgroup, true));
	result = systemd_update(cgroup, settings);
	if (hold)
		TRY(cgroup_freeze(cgroup, false));
	/* It has written its own values, with CPU time rounded to whole percents. */
	return result < 0 ? result : settings_write(settings);
}

/* Device rules stay as they are: engines send "deny all" with every update, and mean nothing. */
int container_update(struct container *container, struct oci_resources *resources,
                     const struct oci_intel_rdt *rdt)
{
	const struct cgroup *cgroup = &container->record.cgroup;
	const int status = status_lock(container);
	setting_list settings = {};

	TRY(status);
	if (status == OCI_STOPPED)
		return not_running(container);
	oci_resources_upgrade(resources, container->record.oci_version);
	TRY(settings_from_resources(&container->arena, cgroup, resources, &settings));
	FOREACH (setting, settings)
		if (cgroup->unit && streq(setting->file, "memory.oom.group"))
			return fail(ENOTSUP, "linux.resources.unified: systemd lets "
			                     "memory.oom.group be set only at create");
	TRY(settings_write(settings));
	if (cgroup->unit && settings.count > 0)
		TRY(tell_systemd(cgroup, settings, status == OCI_PAUSED));
	if (!rdt)
		return 0;
	TRY(container_load_config(container));
	return rdt_update(container, rdt);
}
