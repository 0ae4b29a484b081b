#include "container/init.h"

#include <sched.h>
#include <signal.h>
#include <sys/socket.h>

#include "container/credentials.h"
#include "container/devices.h"
#include "container/hooks.h"
#include "container/label.h"
#include "container/limits.h"
#include "container/rootfs.h"
#include "container/scheduling.h"
#include "container/stand_in.h"
#include "container/terminal.h"
#include "container/warden.h"
#include "container/workload.h"

/* Mounts are joined late: until the cgroups are entered, the host's paths are still needed. */
enum {
	JOINED_EARLY = ~CLONE_NEWNS
};

static bool enters_user_namespace(const struct init *init)
{
	return (init->launch.container->config->os.new_namespaces | init->joined.types) &
	       CLONE_NEWUSER;
}

static bool needs_go_between(const struct init *init)
{
	return (enters_user_namespace(init) && !init->born_in_user_namespace) ||
	       (init->joined.types & CLONE_NEWPID);
}

/* Everything up to the PID namespace. `channel` leads to the runtime. */
static int leave_host(struct launch *launch, int channel)
{
	const struct init *init = (const struct init *)launch;
	const struct oci_linux *os = &launch->container->config->os;

	TRY(workload_prepare_outside(launch));
	/* Hiding gives the files in /proc to root, and an ordinary user has yet to write them. */
	if (geteuid() == 0)
		TRY(workload_hide());
	if (enters_user_namespace(init))
		TRY(credentials_drop_groups());
	TRY(namespaces_join(&init->joined, (unsigned)JOINED_EARLY));
	if (os->new_namespaces & CLONE_NEWUSER) {
		TRY(namespaces_unshare(CLONE_NEWUSER));
		TRY(channel_send(channel, STEP_NEED_ID_MAPS, 0, -1));
		TRY(channel_await_go(channel, nullptr));
	}
	if (os->new_namespaces & CLONE_NEWTIME)
		TRY(namespaces_create_time(launch->container->proc, os->time_offsets));
	return init->joined.types & CLONE_NEWPID ? workload_hide() : 0;
}

/* The runtime has been making them meanwhile. */
static int enter_cgroups(const struct launch *launch)
{
	struct container *container = launch->container;

	TRY(limits_enter(container, &container->record.cgroup, launch->channel));
	TRY(scheduling_set_cpus(nullptr));
	/* A cgroup namespace is rooted where its maker is. */
	return namespaces_unshare(container->config->os.new_namespaces & CLONE_NEWCGROUP);
}

static int enter_namespaces(const struct init *init)
{
	const unsigned wanted = init->launch.container->config->os.new_namespaces;
	/* Mounts are never made in the host's namespace, even if the config asks for no other. */
	const unsigned mounts = init->joined.types & CLONE_NEWNS ? 0 : CLONE_NEWNS;

	TRY(namespaces_unshare(mounts | (wanted & (CLONE_NEWIPC | CLONE_NEWNET | CLONE_NEWUTS))));
	if (wanted & CLONE_NEWNET)
		TRY(namespaces_raise_loopback());
	TRY(enter_cgroups(&init->launch));
	return namespaces_join(&init->joined, CLONE_NEWNS);
}

static int run_creation_hooks(const struct launch *launch, int root)
{
	const struct container *container = launch->container;
	const oci_hook_list *hooks = container->config->hooks;

	if (hooks[OCI_PRESTART].count > 0 || hooks[OCI_CREATE_RUNTIME].count > 0 ||
	    container->config->os.net_devices.count > 0) {
		TRY(channel_send(launch->channel, STEP_NEED_HOOKS, 0, -1));
		TRY(channel_await_go(launch->channel, nullptr));
	}
	if (hooks[OCI_CREATE_CONTAINER].count == 0)
		return 0;
	if (fchdir(root) < 0)
		return fail_errno("enter the root");
	umask(022);
	return hooks_run(container, OCI_CREATE_CONTAINER, getpid(),
	                 &(struct command){ .envp = (const char *const *)environ });
}

static int send_network(const struct launch *launch, enum network_side side)
{
	autoclose int fd = openat(launch->container->proc, "self/ns/net", O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		return fail_errno("open the network namespace");
	TRY(channel_send(launch->channel, STEP_NETWORK, (int)side, fd));
	return fd_take(&fd);
}

static int move_to_network(int fd)
{
	return setns(fd, CLONE_NEWNET) < 0 ? fail_errno("change the network namespace") : 0;
}

/*
 * Engines connect the namespace that they find this process in, from a hook or as late as just
 * before `start`. Until then it must not be found in the inner one. A stand-in never is, since it
 * is not the workload.
 */
static int make_inner_network(struct init *init)
{
	struct launch *launch = &init->launch;
	const struct oci_config *config = launch->container->config;
	autoclose int outer = -1, inner = -1;
	int result;

	TRY(outer = send_network(launch, NETWORK_OUTER));
	TRY(namespaces_unshare(CLONE_NEWNET));
	TRY(namespaces_configure_inner(launch->container->proc, config));
	TRY(inner = send_network(launch, NETWORK_INNER));
	if (launch->options->stand_in)
		return move_to_network(outer);
	if (init->start_socket < 0)
		return 0;
	/* From a user namespace there is no way back to one that was made outside it. */
	if ((result = move_to_network(outer)) < 0)
		return result == -EPERM && !(config->os.new_namespaces & CLONE_NEWNET) ? 0 : result;
	init->inner_network = fd_take(&inner);
	launch->keeps_admin = true;
	return 0;
}

static int build_root(struct init *init)
{
	const struct launch *launch = &init->launch;
	const struct container *container = launch->container;
	struct stand_in *stand_in = launch->options->stand_in;
	struct rootfs rootfs;

	TRY(rootfs_open(&rootfs, launch));
	if (enters_user_namespace(init))
		TRY(credentials_enter_namespace(&launch->process->user));
	if (container->record.own_keyring) {
		TRY(label_apply_to_keys(container->proc, launch->process));
		TRY(credentials_join_keyring(container->id));
	}
	umask(0);
	TRY(stand_in ? stand_in->populate(stand_in, &rootfs) : rootfs_populate(&rootfs));
	if (launch->process->terminal)
		TRY(terminal_create(launch, rootfs.fd));
	if (launch->process->terminal && !stand_in)
		TRY(devices_bind_console(&rootfs));
	/* Hooks see the mounts and the host's files. Sysctls may name interfaces they add. */
	TRY(run_creation_hooks(launch, rootfs.fd));
	TRY(namespaces_configure(container->proc, container->config));
	if (init->options->warden && init->options->warden->take_network)
		TRY(make_inner_network(init));
	return rootfs_enter(&rootfs, init->options->no_pivot);
}

static void exit_on_signal(int number)
{
	_exit(128 + number);
}

static int await_start(struct init *init)
{
	static const int stop_signals[] = { SIGHUP, SIGINT, SIGQUIT, SIGTERM };
	int *channel = &init->launch.channel;

	if (init->start_socket < 0)
		return channel_await_go(*channel, nullptr);
	/* The first process of a PID namespace gets only the signals that it handles. */
	FOREACH_IN_TABLE (number, stop_signals)
		(void)signal(*number, exit_on_signal);
	/* A `start` that is killed before it says GO leaves the container created. */
	do {
		close(*channel);
		*channel = (int)TEMP_FAILURE_RETRY(
			accept4(init->start_socket, nullptr, nullptr, SOCK_CLOEXEC));
		if (*channel < 0)
			return fail_errno("wait for start");
	} while (channel_await_go(*channel, nullptr) < 0);
	/* While it listens it counts as created, so no exec enters the outer namespace. */
	if (init->inner_network >= 0) {
		TRY(move_to_network(init->inner_network));
		TRY(workload_give_up_admin(&init->launch));
	}
	fd_close(&init->start_socket);
	return 0;
}

static int be_init(struct launch *launch)
{
	struct init *init = (struct init *)launch;

	if (init->born_in_user_namespace) {
		TRY(channel_await_go(launch->channel, nullptr)); /* its ids are mapped */
		TRY(workload_prepare_outside(launch));
	} else if (!needs_go_between(init)) {
		TRY(leave_host(launch, launch->channel));
	}
	TRY(workload_take_stdio(launch));
	TRY(enter_namespaces(init));
	TRY(build_root(init));
	TRY(label_apply(launch->container->proc, launch->process));
	/* Before any path of the config is resolved: /proc/self/fd would lead back out. */
	TRY(workload_close_fds(launch, (const int[]){ init->start_socket, init->inner_network }));
	TRY(workload_get_ready(launch));
	TRY(await_start(init));
	if (launch->options->stand_in)
		return launch->options->stand_in->run(launch->options->stand_in, launch);
	TRY(workload_set_rlimits(launch));
	/* These are the image's programs, so they are confined like the container's own. */
	TRY(hooks_run(launch->container, OCI_START_CONTAINER, getpid(),
	              &(struct command){ .envp = launch->env.items,
	                                 .before_exec = workload_confine_child,
	                                 .context = launch }));
	return workload_execute(launch);
}

struct launch_steps init_steps(const struct init *init)
{
	return (struct launch_steps){
		.go_between = needs_go_between(init) ? leave_host : nullptr,
		.clone_flags = init->launch.container->config->os.new_namespaces &
		               (CLONE_NEWPID | (init->born_in_user_namespace ? CLONE_NEWUSER : 0)),
		.process = be_init,
	};
}
