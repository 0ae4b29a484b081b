/* A worker that makes one process, as its parent, and stays with it for the host's stand-in. */
#include <signal.h>
#include <sys/fsuid.h>
#include <sys/ioctl.h>
#include <sys/pidfd.h>
#include <sys/wait.h>

#include "base/log.h"
#include "base/spawn.h"
#include "guest/clone.h"
#include "guest/requests.h"
#include "guest/streams.h"
#include "vmm/control.h"

struct session {
	int connection;
	struct container container;
	struct streams streams;
	struct process_handle process;
	bpf_program filter;
	int memory_events; /* the container's, in the session of its first process; else -1 */
	uint64_t oom_kills;
	bool in_pod; /* so the machine will outlast the container */
};

static void session_close(struct session *session)
{
	if (session->process.pid > 0)
		kill(session->process.pid, SIGKILL);
	fd_close(&session->memory_events);
	if (session->in_pod && container_destroy(&session->container) < 0)
		log_failure();
	container_close(&session->container);
}
#define autosession [[gnu::cleanup(session_close)]]

static struct session session_for(int connection, const struct guest_request *request)
{
	return (struct session){
		.connection = connection,
		.container = CONTAINER_INIT,
		.filter = { (void *)request->filter.data,
		            request->filter.size / sizeof(struct sock_filter) },
		.memory_events = -1,
	};
}

static int await_start(struct session *session)
{
	struct guest_request request;

	TRY(streams_connect(&session->streams, session->connection));
	TRY(guest_request_receive(&session->container.arena, session->connection, &request));
	clone_follow_clock(request.sent);
	return request.operation == GUEST_START ? 0 : fail(EPROTO, "the host did not say START");
}

static int obey(const struct session *session)
{
	autoarena struct arena arena = {};
	struct guest_request request;

	TRY(guest_request_receive(&arena, session->connection, &request));
	if (request.operation == GUEST_SIGNAL)
		kill(session->process.pid, (int)request.value);
	else if (request.operation == GUEST_TIME)
		clone_follow_clock(request.sent);
	else if (request.operation == GUEST_RESIZE)
		ioctl(session->streams.terminal, TIOCSWINSZ,
		      &(struct winsize){ (uint16_t)(request.value >> 16),
		                         (uint16_t)request.value });
	return 0;
}

static int report_oom(struct session *session)
{
	char events[512] = "";
	const char *line;
	uint64_t kills;

	if (session->memory_events < 0 ||
	    pread(session->memory_events, events, sizeof(events) - 1, 0) < 0 ||
	    !(line = strstr(events, "\noom_kill ")))
		return 0;
	kills = strtoull(line + strlen("\noom_kill "), nullptr, 10);
	if (kills == session->oom_kills)
		return 0;
	session->oom_kills = kills;
	return guest_reply_send(session->connection, GUEST_OOM, 0);
}

static int attend(struct session *session)
{
	enum {
		HOST = GUEST_STREAM_COUNT,
		MEMORY,
		EXIT,
		WATCHED
	};
	autoclose int pidfd = pidfd_open(session->process.pid, 0);
	struct pollfd watched[WATCHED] = {
		[HOST] = { session->connection, POLLIN },
		[MEMORY] = { session->memory_events, POLLPRI },
		[EXIT] = { pidfd, POLLIN },
	};
	int status;

	if (pidfd < 0)
		return fail_errno("open process %d", session->process.pid);
	TRY(guest_reply_send(session->connection, GUEST_DONE, 0));
	while (!watched[EXIT].revents) {
		for (int fd = 0; fd < GUEST_STREAM_COUNT; fd++)
			watched[fd] = pump_watch(&session->streams.pumps[fd]);
		if (TEMP_FAILURE_RETRY(poll(watched, WATCHED, -1)) < 0)
			return fail_errno("poll");
		for (int fd = 0; fd < GUEST_STREAM_COUNT; fd++)
			pump_advance(&session->streams.pumps[fd], watched[fd].revents);
		if (watched[HOST].revents)
			TRY(obey(session));
		if (watched[MEMORY].revents)
			TRY(report_oom(session));
	}
	if (waitpid(session->process.pid, &status, 0) < 0)
		return fail_errno("wait");
	session->process.pid = 0;
	streams_end(&session->streams);
	TRY(report_oom(session));
	return exit_code_of(status);
}

static int add_to_pod(struct session *session)
{
	autofree char *target = xasprintf("/proc/%d", session->process.pid);

	session->in_pod = true;
	if (symlink(target, GUEST_SANDBOX) < 0 && errno != EEXIST)
		return fail_errno("create " GUEST_SANDBOX);
	return 0;
}

int session_create(int connection, const struct guest_request *request)
{
	autosession struct session session = session_for(connection, request);
	struct container *container = &session.container;
	struct create_options options = {
		.process.filter = &session.filter,
		.bundle = "/",
		.config_text = request->json,
		.owns_host = true,
	};
	int status;

	/* After a restart, the one that had this id may not be quite gone. */
	if (request->value & GUEST_IN_POD)
		TRY(container_delete(GUEST_STATE_ROOT, request->id, true));
	TRY(container_plan(container, GUEST_STATE_ROOT, request->id, &options));
	TRY(streams_prepare(&session.streams, request->value, container->config->process->terminal,
	                    &options.process));
	TRY(container_create(container, &options, &session.process));
	if (request->value & GUEST_IN_POD)
		TRY(add_to_pod(&session));
	session.memory_events = openat(hierarchy_open(cgroup_v2(&container->record.cgroup)),
	                               "memory.events", O_RDONLY | O_CLOEXEC);
	TRY(await_start(&session));
	streams_begin(&session.streams, &options.process, session.process.terminal);
	TRY(container_start(container));
	TRY(status = attend(&session));
	/* What was written through a mapping may still be only in the guest's memory. */
	setfsgid(VMM_GID_NO_DISK);
	sync();
	return guest_reply_send(connection, GUEST_EXITED, (uint32_t)status);
}

int session_exec(int connection, const struct guest_request *request)
{
	autosession struct session session = session_for(connection, request);
	struct exec_options options = { .process.filter = &session.filter };
	struct oci_process process = {};
	int status;

	TRY(container_open(&session.container, GUEST_STATE_ROOT, request->id));
	TRY(schema_parse(&session.container.arena, &oci_process_schema, "process", request->json,
	                 &process));
	TRY(streams_prepare(&session.streams, request->value, process.terminal, &options.process));
	TRY(await_start(&session));
	TRY(container_exec(&session.container, &process, &options, &session.process));
	streams_begin(&session.streams, &options.process, session.process.terminal);
	TRY(status = attend(&session));
	return guest_reply_send(connection, GUEST_EXITED, (uint32_t)status);
}
