/* The verbs that reach into a microVM that already exists. */
#include "vm/vm.h"

#include <inttypes.h>
#include <signal.h>
#include <sys/socket.h>

#include "container/delete.h"
#include "container/status.h"
#include "vm/halves.h"
#include "vm/network.h"
#include "vm/proxy.h"
#include "vm/size.h"

enum {
	MAX_TABLE_SIZE = 4 << 20
};

/* Not before now has every engine configured the network namespace. */
int vm_start(struct container *container)
{
	const int status = container->channel < 0 ? status_lock(container) : OCI_CREATED;

	TRY(status);
	if (status == OCI_CREATED && !machine_is_joined(container) &&
	    network_connect(container) < 0)
		return delete_processes_after(container,
		                              fail_within(-EIO, "the microVM's network"));
	return container_start(container);
}

static int prepare_exec(struct stand_in *self, const struct launch *launch)
{
	return proxy_prepare((struct proxy *)self, launch, GUEST_EXEC,
	                     halves_guest_process(&launch->container->arena, launch->process));
}

static int open_for_exec(struct stand_in *self, struct container *container)
{
	return self->fds[PROXY_CONTROL] = machine_open(container);
}

int vm_exec(struct container *container, struct oci_process *process,
            const struct exec_options *options, struct process_handle *out)
{
	struct exec_options host = *options;
	struct proxy proxy = PROXY_INIT;
	int result;

	if (options->process.extra_fds > 0)
		return fail(ENOTSUP, "--preserve-fds: a microVM cannot inherit descriptors");
	if (options->cgroups.count > 0)
		return fail(ENOTSUP, "--cgroup: a microVM's cgroups are its own");
	proxy.steps.open_channels = open_for_exec;
	proxy.steps.prepare = prepare_exec;
	host.process.stand_in = &proxy.steps;
	result = container_exec(container, process, &host, out);
	proxy_close(&proxy);
	return result;
}

/* Returns the connection, once the guest has done it. */
static int ask(struct container *container, struct guest_request request)
{
	const int status = container_status(container);
	autoclose int control = -1, connection = -1;
	struct guest_reply reply;

	TRY(status);
	if (status != OCI_RUNNING && status != OCI_CREATED)
		return fail(ESRCH, "%s: container not running: its microVM is %s", container->id,
		            oci_status_name((enum oci_status)status));
	request.id = container->id;
	TRY(control = machine_open(container));
	TRY(connection = machine_connect(control, GUEST_PORT));
	TRY(guest_request_send(connection, &request));
	TRY(guest_reply_receive(connection, GUEST_TIMEOUT_MS, &reply));
	return fd_take(&connection);
}

int vm_kill(struct container *container, int signal, bool all)
{
	autoclose int connection = -1;

	/* The stand-in passes on every other signal, even one that was sent while it was paused. */
	if (signal == SIGKILL || (!all && signal != SIGSTOP) ||
	    container_status(container) != OCI_RUNNING)
		return container_kill(container, signal, all && signal == SIGKILL);
	connection = ask(container, (struct guest_request){ all ? GUEST_KILL_ALL : GUEST_KILL,
	                                                    (uint32_t)signal });
	return connection < 0 ? connection : 0;
}

/* A machine of its own is frozen whole, which no guest can resist. */
int vm_set_paused(struct container *container, bool paused)
{
	autoclose int connection = -1;

	if (!paused)
		TRY(container_set_paused(container, false));
	if (container->record.vm_in_pod)
		TRY(connection = ask(container, (struct guest_request){ GUEST_PAUSE, paused }));
	return paused ? container_set_paused(container, true) : 0;
}

int vm_update(struct container *container, struct oci_resources *resources,
              const struct oci_intel_rdt *rdt)
{
	const struct record *record = &container->record;
	struct arena *arena = &container->arena;
	struct oci_resources host = halves_host_resources(arena, resources, record->vm_in_pod);
	struct oci_resources guest = halves_guest_resources(arena, resources, record->vm_in_pod);
	autoclose int connection = -1;

	if (record->vm_in_pod)
		TRY(pod_check_resources(resources));
	if (guest.memory.limit > 0 && (uint64_t)guest.memory.limit > record->vm_memory)
		return fail(ERANGE,
		            "linux.resources.memory.limit: the microVM booted with %" PRIu64
		            " bytes, and cannot grow",
		            record->vm_memory);
	if (size_cpus_for(&host.cpu) > record->vm_cpus)
		return fail(ERANGE,
		            "linux.resources.cpu: the microVM booted with %u CPUs, and cannot grow",
		            record->vm_cpus);
	if (record->vm_in_pod || guest.memory.limit != 0 || guest.pids.limit.set ||
	    guest.unified.count > 0)
		TRY(connection = ask(
			    container,
			    (struct guest_request){
				    GUEST_UPDATE,
				    .json = schema_print(arena, &oci_resources_schema, &guest) }));
	return container_update(container, &host, rdt);
}

int vm_list_processes(struct container *container, string_list *lines)
{
	autoclose int connection = ask(container, (struct guest_request){ GUEST_LIST });
	const struct timeval patience = { GUEST_TIMEOUT_MS / 1000 };
	struct buffer table;
	const char *line;

	TRY(connection);
	if (setsockopt(connection, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience)) < 0)
		return fail_errno("limit the wait for the guest");
	TRY(fd_read_all(&container->arena, connection, MAX_TABLE_SIZE, &table));
	while ((line = strsep(&table.data, "\n")) && *line) {
		autofree char *printable = text_printable(line);

		*LIST_APPEND(&container->arena, *lines) =
			arena_printf(&container->arena, "%s", printable);
	}
	return 0;
}
