/*
 * A further process in a running container, which may be hostile. A go-between, which the container
 * cannot see, enters the cgroups and namespaces and closes the host's descriptors. Only then does
 * it fork the process that appears inside.
 */
#include "container/container.h"

#include <sched.h>

#include "base/beneath.h"
#include "cgroup/systemd.h"
#include "container/credentials.h"
#include "container/label.h"
#include "container/launch.h"
#include "container/namespaces.h"
#include "container/rdt.h"
#include "container/scheduling.h"
#include "container/stand_in.h"
#include "container/status.h"
#include "container/terminal.h"
#include "container/workload.h"

struct exec {
	struct launch launch; /* first, so that the steps can find the rest */
	struct cgroup cgroup;
	unsigned namespaces;
	bool attach_by_systemd;
};

static int enter_container(struct launch *launch, int channel)
{
	const struct exec *exec = (const struct exec *)launch;
	const struct container *container = launch->container;
	const struct oci_cpu_affinity *cpus = &launch->process->exec_cpu_affinity;

	TRY(workload_prepare_outside(launch));
	TRY(workload_hide());
	if (exec->attach_by_systemd || container->config->os.intel_rdt) {
		TRY(channel_send(channel, STEP_NEED_GROUPS, 0, -1));
		TRY(channel_await_go(channel, nullptr));
	}
	TRY(cgroup_join_v1(&exec->cgroup));
	if (is_set(cpus->final) || !is_set(cpus->initial))
		TRY(scheduling_set_cpus(is_set(cpus->final) ? cpus->final : nullptr));
	TRY(label_apply_to_keys(container->proc, launch->process));
	TRY(label_apply(container->proc, launch->process));
	if (exec->namespaces & CLONE_NEWUSER)
		TRY(credentials_drop_groups());
	if (setns(container->pidfd, (int)exec->namespaces) < 0)
		return fail_errno("join the container's namespaces");
	if (exec->namespaces & CLONE_NEWUSER)
		TRY(credentials_enter_namespace(&launch->process->user));
	if (container->record.own_keyring)
		TRY(credentials_join_keyring(container->id));
	return workload_close_fds(launch, (const int[]){ channel, -1 });
}

static int be_process(struct launch *launch)
{
	TRY(workload_take_stdio(launch));
	if (launch->process->terminal) {
		autoclose int root = open("/", O_PATH | O_DIRECTORY | O_CLOEXEC);

		TRY(terminal_create(launch, root));
	}
	TRY(workload_get_ready(launch));
	if (launch->options->stand_in)
		return launch->options->stand_in->run(launch->options->stand_in, launch);
	TRY(workload_set_rlimits(launch));
	return workload_execute(launch);
}

static int serve_go_between(struct launch *launch, int channel, pid_t sender,
                            const struct message *request)
{
	const struct exec *exec = (const struct exec *)launch;
	const struct cgroup *own = &launch->container->record.cgroup;

	if (request->step != STEP_NEED_GROUPS || sender == launch->pid)
		return fail(EPROTO, "unexpected step %d", request->step);
	if (exec->attach_by_systemd)
		TRY(systemd_attach(own,
		                   cgroup_v2(&exec->cgroup)->path + strlen(cgroup_v2(own)->path),
		                   sender));
	TRY(rdt_add_process(launch->container, sender));
	return channel_send(channel, STEP_GO, 0, -1);
}

static const struct launch_steps steps = {
	.go_between = enter_container,
	.process = be_process,
	.serve = serve_go_between,
};

static int descend(struct arena *arena, struct cgroup *cgroup, const char *request)
{
	const char *colon = strchr(request, ':');
	char *names = arena_strndup(arena, request, colon ? (size_t)(colon - request) : 0);
	const char *below = colon ? colon + 1 : request;
	bool matched = false;

	if (text_has_word(below, "/", ".."))
		return fail(EINVAL, "--cgroup: %s is not a sub cgroup path", below);
	FOREACH (hierarchy, cgroup->hierarchies) {
		const char *first = strrchr(hierarchy->mount, '/') + 1;
		bool named = !colon || text_has_word(names, ",", first);
		char *rest = arena_printf(arena, "%s", hierarchy->controllers);

		while (!named && is_set(rest))
			named = text_has_word(names, ",", strsep(&rest, ","));
		if (!named)
			continue;
		matched = true;
		hierarchy->path =
			path_clean(arena, arena_printf(arena, "%s/%s", hierarchy->path, below));
		if (access(hierarchy->path, F_OK) < 0)
			return fail_errno("--cgroup: %s", hierarchy->path);
	}
	return matched ? 0 : fail(EINVAL, "--cgroup: the container has no cgroup for %s", request);
}

/*
 * A v2 cgroup that has passed controllers to its children takes no process. So where an init such
 * as systemd has moved itself down, follow it.
 */
static int follow_init(struct exec *exec)
{
	struct container *container = exec->launch.container;
	struct hierarchy *v2 = cgroup_v2(&exec->cgroup);
	struct cgroup of_init = {};

	TRY(cgroup_locate(&container->arena, &of_init, container->proc, container->record.pid, ""));
	if (!cgroup_v2(&of_init) || !path_is_within(cgroup_v2(&of_init)->path, v2->path))
		return fail(EBUSY, "the container's init has left cgroup %s", v2->path);
	cgroup_close(&exec->cgroup);
	v2->path = cgroup_v2(&of_init)->path;
	return 0;
}

static int fork_into_cgroup(struct exec *exec, const struct exec_options *options)
{
	struct container *container = exec->launch.container;
	struct hierarchy *v2;
	const char *passed_on;
	int result;

	FOREACH (own, container->record.cgroup.hierarchies)
		*LIST_APPEND(&container->arena, exec->cgroup.hierarchies) =
			(struct hierarchy){ own->controllers, own->mount, own->path };
	FOREACH (request, options->cgroups)
		TRY(descend(&container->arena, &exec->cgroup, *request));
	v2 = cgroup_v2(&exec->cgroup);
	if (!v2)
		return launch_fork(&exec->launch, &steps, -1);
	TRY(hierarchy_read(&container->arena, v2, "cgroup.subtree_control", &passed_on));
	if (*passed_on && options->cgroups.count == 0)
		TRY(follow_init(exec));
	TRY(hierarchy_open(v2));
	result = launch_fork(&exec->launch, &steps, v2->fd);
	/* A login session is outside the tree that its user may move processes in. */
	exec->attach_by_systemd = result == -EACCES && container->record.cgroup.user_unit;
	return exec->attach_by_systemd ? launch_fork(&exec->launch, &steps, -1) : result;
}

/* What a process file leaves out is the container's, as in runc; but never its capabilities. */
static void inherit(struct oci_process *process, const struct oci_process *first)
{
	process->no_new_privileges |= first->no_new_privileges;
	if (!is_set(process->apparmor_profile))
		process->apparmor_profile = first->apparmor_profile;
	if (!is_set(process->selinux_label))
		process->selinux_label = first->selinux_label;
	if (process->rlimits.count == 0)
		process->rlimits = first->rlimits;
	if (!process->oom_score_adj.set)
		process->oom_score_adj = first->oom_score_adj;
	if (!process->scheduler)
		process->scheduler = first->scheduler;
	if (!process->io_priority)
		process->io_priority = first->io_priority;
	if (!is_set(process->exec_cpu_affinity.initial) &&
	    !is_set(process->exec_cpu_affinity.final))
		process->exec_cpu_affinity = first->exec_cpu_affinity;
}

static int choose_namespaces(const struct container *container)
{
	const struct oci_linux *os = &container->config->os;
	/* One joined by path may be the runtime's own, which cannot always be joined again. */
	const int joined = namespaces_differing(container->record.pid, os->joined_namespaces);
	const int inner = container->record.inner_network != 0 ? CLONE_NEWNET : 0;

	return joined < 0 ? joined : joined | inner | (int)os->new_namespaces | CLONE_NEWNS;
}

static int run(struct exec *exec, struct container *container, struct oci_process *process,
               const struct exec_options *options)
{
	struct launch *launch = &exec->launch;
	int result;

	inherit(process, container->config->process);
	TRY(launch_prepare(launch, container, process, &options->process));
	TRY(result = choose_namespaces(container));
	exec->namespaces = (unsigned)result;
	if (is_set(process->exec_cpu_affinity.initial))
		TRY(scheduling_set_cpus(process->exec_cpu_affinity.initial));
	TRY(fork_into_cgroup(exec, options));
	TRY(launch_await_ready(launch, &steps));
	TRY(launch_announce(launch, "setns"));
	return launch_release(container, launch->channel, launch->pid, OCI_RUNNING);
}

int container_exec(struct container *container, struct oci_process *process,
                   const struct exec_options *options, struct process_handle *out)
{
	struct exec exec = { .launch = LAUNCH_INIT };
	int result = container_status(container);

	TRY(result);
	if (result == OCI_STOPPED || result == OCI_CREATING)
		return fail(ESRCH, "cannot exec in a %s container: %s is not running",
		            oci_status_name((enum oci_status)result), container->id);
	if (container->record.inner_network != 0 && status_awaits_start(container))
		return fail(EBUSY,
		            "cannot exec in %s until it has started: it has a network policy",
		            container->id);
	if (result == OCI_PAUSED && !options->ignore_paused)
		return fail(EBUSY,
		            "cannot exec in a paused container (--ignore-paused waits for it)");
	TRY(container_load_config(container));
	result = run(&exec, container, process, options);
	if (result < 0)
		launch_abort(&exec.launch);
	else
		*out = (struct process_handle){ exec.launch.pid, fd_take(&exec.launch.terminal) };
	cgroup_close(&exec.cgroup);
	launch_close(&exec.launch);
	return result;
}
