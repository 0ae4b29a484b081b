#include "gateway/monitor/standby.h"

#include <stdio.h>
#include <sys/capability.h>

#include "base/fd.h"
#include "base/socket.h"
#include "gateway/slots.h"

/* It needs them to jail itself, and in a user namespace it may not be root. */
static int keep_capabilities(void)
{
	static const cap_value_t needed[] = { CAP_SYS_ADMIN, CAP_SETPCAP, CAP_KILL };
	cap_t held = cap_get_proc();
	int result = cap_set_flag(held, CAP_INHERITABLE, ARRAY_SIZE(needed), needed, CAP_SET) ||
	             cap_set_proc(held);

	cap_free(held);
	FOREACH_IN_TABLE (capability, needed)
		result = result || cap_set_ambient(*capability, CAP_SET);
	return result ? fail_errno("keep capabilities for the gateway") : 0;
}

static int become_gateway(struct slots *slots, const char *id)
{
	slots_await_work(slots);
	TRY(keep_capabilities());
	TRY(slots_arrange(slots));
	execve(GATEWAY_PROGRAM, (char *const[]){ (char *)GATEWAY_PROGRAM, (char *)id, nullptr },
	       (char *const[]){ nullptr });
	return fail_errno("execute " GATEWAY_PROGRAM);
}

[[noreturn]] static void stand_by(int link, const char *id)
{
	struct link_request failure = { LINK_FAILED };
	struct slots slots = { .count = 0 };

	FOREACH_IN_TABLE (fd, slots.fds)
		*fd = -1;
	slots.fds[GATEWAY_FD_LINK] = link;
	if (fd_close_others(STDERR_FILENO + 1, &link, 1) == 0)
		become_gateway(&slots, id);
	(void)snprintf(failure.error, sizeof(failure.error), "%s", error_text());
	_exit(socket_send(slots.fds[GATEWAY_FD_LINK], &failure, sizeof(failure), -1) < 0);
}

int standby_start(struct standby *standby, const char *id)
{
	int pair[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) < 0)
		return fail_errno("create a socket pair");
	standby->pid = fork();
	if (standby->pid == 0)
		stand_by(pair[1], id);
	standby->link = pair[0];
	fd_close(&pair[1]);
	return standby->pid < 0 ? fail_errno("fork") : 0;
}

int standby_hear(const struct standby *standby, struct link_request *out)
{
	ssize_t size = read(standby->link, out, sizeof(*out));

	if (size < 0 && errno == ECONNRESET) /* it left messages unread; its own are still there */
		size = read(standby->link, out, sizeof(*out));
	if (size != sizeof(*out))
		return fail(EPIPE, "the gateway has ended");
	if (out->kind == LINK_FAILED)
		return fail(EIO, "the gateway: %.*s", (int)sizeof(out->error), out->error);
	return 0;
}

static int tell(const struct standby *standby, unsigned message, int fd)
{
	const int result = socket_send(standby->link, &message, sizeof(message), fd);
	struct link_request last;

	if (result == -EPIPE || result == -ECONNRESET) /* it may have said why it ended */
		TRY(standby_hear(standby, &last));
	return result;
}

int standby_give(const struct standby *standby, unsigned slot, int fd)
{
	return fd < 0 ? 0 : tell(standby, slot, fd);
}

int standby_run_now(const struct standby *standby)
{
	return tell(standby, SLOTS_RUN_NOW, -1);
}

int standby_release(const struct standby *standby)
{
	return tell(standby, SLOTS_COMPLETE, -1);
}
