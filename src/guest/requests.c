#include "guest/requests.h"

#include <stdio.h>

#include "base/procfs.h"
#include "cgroup/members.h"
#include "guest/network.h"

static int update(struct container *container, const struct guest_request *request)
{
	struct oci_resources resources = {};

	TRY(schema_parse(&container->arena, &oci_resources_schema, "resources", request->json,
	                 &resources));
	return container_update(container, &resources, nullptr);
}

/* The last word of a line of /proc/PID/status. */
static const char *status_field(struct arena *arena, const char *status, const char *name)
{
	const char *line = strstr(status, name);
	const char *copy = line ? arena_strndup(arena, line + 1, strcspn(line + 1, "\n")) : "\t?";

	return strrchr(copy, '\t') + 1;
}

/* Pids are the container's own, since the host's mean nothing here. */
static int list(struct container *container, int connection)
{
	struct arena *arena = &container->arena;
	pid_list pids = {};

	TRY(container_proc(container));
	TRY(cgroup_list(arena, &container->record.cgroup, &pids));
	TRY(guest_reply_send(connection, GUEST_DONE, 0));
	dprintf(connection, "%-8s %7s CMD\n", "UID", "PID");
	FOREACH (pid, pids) {
		struct buffer status, command;

		if (procfs_read(arena, container->proc, arena_printf(arena, "%d/status", *pid),
		                &status) < 0 ||
		    procfs_read(arena, container->proc, arena_printf(arena, "%d/cmdline", *pid),
		                &command) < 0)
			continue;
		for (size_t i = 0; i + 1 < command.size; i++)
			if (command.data[i] == '\0' || command.data[i] == '\n')
				command.data[i] = ' ';
		dprintf(connection, "%-8s %7s %s\n", status_field(arena, status.data, "\nUid:"),
		        status_field(arena, status.data, "\nNSpid:"), command.data);
	}
	return 0;
}

static int dispatch(int connection, const struct guest_request *request)
{
	autocontainer struct container container = CONTAINER_INIT;

	if (request->operation == GUEST_CREATE)
		return session_create(connection, request);
	if (request->operation == GUEST_EXEC)
		return session_exec(connection, request);
	if (request->operation == GUEST_NETWORK) {
		TRY(network_run_script(request->json));
		return guest_reply_send(connection, GUEST_DONE, 0);
	}
	TRY(container_open(&container, GUEST_STATE_ROOT, request->id));
	switch (request->operation) {
	case GUEST_LIST:
		return list(&container, connection);
	case GUEST_UPDATE:
		TRY(update(&container, request));
		break;
	case GUEST_PAUSE:
		TRY(container_set_paused(&container, request->value));
		break;
	case GUEST_KILL:
	case GUEST_KILL_ALL:
		TRY(container_kill(&container, (int)request->value,
		                   request->operation == GUEST_KILL_ALL));
		break;
	default:
		return fail(EPROTO, "unexpected request %d", request->operation);
	}
	return guest_reply_send(connection, GUEST_DONE, 0);
}

void requests_serve(int connection)
{
	autoarena struct arena arena = {};
	struct guest_request request;
	int result = guest_request_receive(&arena, connection, &request);

	if (result == 0)
		result = dispatch(connection, &request);
	if (result < 0)
		(void)!guest_reply_send(connection, GUEST_FAILED, (uint32_t)-result);
}
