/* The runtime's side of create. init.c has the other. */
#include "container/container.h"

#include <sched.h>

#include "base/log.h"
#include "base/socket.h"
#include "container/delete.h"
#include "container/hooks.h"
#include "container/init.h"
#include "container/limits.h"
#include "container/rdt.h"
#include "container/record.h"
#include "container/scheduling.h"
#include "container/sources.h"
#include "container/stand_in.h"
#include "container/status.h"
#include "container/userns.h"
#include "container/warden.h"

static int move_net_devices(struct container *container, pid_t pid)
{
	struct arena *arena = &container->arena;
	autoclose int network = -1;
	string_list argv = {};

	if (container->config->os.net_devices.count == 0)
		return 0;
	*LIST_APPEND(arena, argv) = "agentbox-netdev";
	FOREACH (device, container->config->os.net_devices) {
		*LIST_APPEND(arena, argv) = device->host_name;
		*LIST_APPEND(arena, argv) = is_set(device->name) ? device->name : device->host_name;
	}
	network = openat(container->proc, arena_printf(arena, "%d/ns/net", pid),
	                 O_RDONLY | O_CLOEXEC);
	if (network < 0)
		return fail_errno("open the container's network namespace");
	if (spawn_helper(argv.items, &network, 1) < 0)
		return fail_within(-EIO, "linux.netDevices");
	return 0;
}

static int serve_init(struct launch *launch, int channel, pid_t sender,
                      const struct message *request)
{
	struct warden *warden = ((const struct init *)launch)->options->warden;
	struct container *container = launch->container;

	switch (request->step) {
	case STEP_NETWORK:
		return warden->take_network(warden, container, (enum network_side)request->value,
		                            request->fd);
	case STEP_NEED_SOURCE:
		return source_serve(container, channel, sender, request);
	case STEP_NEED_ID_MAPS:
		if (userns_write_maps(container->proc, sender, &container->config->os.maps) < 0)
			return fail_within(-EINVAL, "linux");
		break;
	case STEP_NEED_HOOKS:
		TRY(move_net_devices(container, sender));
		TRY(hooks_run(container, OCI_PRESTART, sender, nullptr));
		TRY(hooks_run(container, OCI_CREATE_RUNTIME, sender, nullptr));
		break;
	default:
		return fail(EPROTO, "unexpected step %d", request->step);
	}
	return channel_send(channel, STEP_GO, 0, -1);
}

/* Nothing outside the container's directory is made until this has recorded it. */
static int declare(struct container *container, struct init *init, struct limits *limits)
{
	const struct create_options *options = init->options;

	TRY(launch_prepare(&init->launch, container, container->config->process,
	                   &options->process));
	TRY(namespaces_open(container->config, options->owns_host, &init->joined));
	init->born_in_user_namespace = geteuid() != 0 && init->joined.types == 0 &&
	                               (container->config->os.new_namespaces &
	                                (CLONE_NEWUSER | CLONE_NEWTIME)) == CLONE_NEWUSER;
	TRY(limits_plan(container, options, container->config->os.cgroups_path, limits));
	if (!limits->cgroup->unit && limits->cgroup->hierarchies.count == 0 &&
	    !container->record.own_pid_namespace)
		log_warning("with no cgroup and no PID namespace, only the first process can be "
		            "killed");
	TRY(rdt_plan(container));
	if (options->notify_socket)
		TRY(record_make_shared_directory(container, NOTIFY_DIRECTORY));
	if (!options->caller_starts)
		TRY(init->start_socket = socket_listen_privately(
			    AT_FDCWD, record_start_socket(container), SOCK_SEQPACKET));
	if (options->warden)
		TRY(options->warden->prepare(options->warden, container));
	return record_save(container);
}

static int build(struct container *container, struct init *init, struct limits *limits)
{
	struct launch *launch = &init->launch;
	struct launch_steps steps = init_steps(init);
	struct stand_in *stand_in = init->options->process.stand_in;
	struct warden *warden = init->options->warden;
	const char *cgroup_path;
	int cradle;

	steps.serve = serve_init;
	TRY(limits_create_cradle(limits, &cradle));
	TRY(launch_fork(launch, &steps, cradle));
	if (init->born_in_user_namespace)
		TRY(serve_init(launch, launch->channel, launch->pid,
		               &(struct message){ .step = STEP_NEED_ID_MAPS }));
	/*
	 * From here the two work side by side: it on its namespaces and then its root. But with no
	 * cgroups to make, we are about to wait, and the other CPUs may be busy.
	 */
	if (limits->cgroup->hierarchies.count > 0 || stand_in || warden)
		scheduling_send_elsewhere(launch->pid);
	TRY(limits_apply(container, limits, launch->pid, &cgroup_path));
	TRY(limits_delegate(container));
	TRY(rdt_create(container));
	TRY(rdt_add_process(container, launch->pid));
	if (stand_in)
		TRY(stand_in->start_machine(stand_in, container, launch->pid));
	TRY(channel_send_text(launch->channel, STEP_GO, 0, cgroup_path));
	if (warden)
		TRY(warden->begin(warden, container));
	TRY(record_save_config(container));
	TRY(status_identify_init(container, launch->pid));
	TRY(launch_await_ready(launch, &steps));
	/* Until the last GO it dies with us, so no process is ever left that the record lacks. */
	TRY(record_save(container));
	if (warden)
		TRY(warden->finish(warden, container));
	TRY(launch_announce(launch, "standard"));
	return channel_send(launch->channel, STEP_GO, 0, -1);
}

int container_create(struct container *container, const struct create_options *options,
                     struct process_handle *out)
{
	struct init init = {
		.launch = LAUNCH_INIT, .options = options, .start_socket = -1, .inner_network = -1
	};
	struct limits limits = { &container->record.cgroup, &container->config->os.resources };
	int result;

	TRY(record_claim(container));
	result = declare(container, &init, &limits);
	if (result < 0) {
		delete_after_failure(container, false);
	} else if ((result = build(container, &init, &limits)) < 0) {
		launch_abort(&init.launch);
		delete_after_failure(container, true);
	} else {
		*out = (struct process_handle){ init.launch.pid, fd_take(&init.launch.terminal) };
		if (options->caller_starts)
			container->channel = fd_take(&init.launch.channel);
		else
			record_unlock(container);
	}
	fd_close(&init.start_socket);
	namespaces_close(&init.joined);
	launch_close(&init.launch);
	return result;
}
