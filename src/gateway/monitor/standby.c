#include "gateway/monitor/standby.h"

#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/capability.h>
#include <sys/pidfd.h>

#include "base/fd.h"
#include "base/socket.h"

/* A message is the number of a slot, with its descriptor, or one of these. */
enum {
	SLOTS = GATEWAY_FD_FORWARDS + MAX_FORWARDS,
	RUN_NOW,
	RUN_ON_DEMAND,
};

struct slots {
	int fds[SLOTS];
	size_t count;
};

/* Returns whether there is work for a gateway. If not, the monitor has gone. */
static bool await_work(struct slots *slots)
{
	struct pollfd watched[SLOTS] = { { slots->fds[GATEWAY_FD_LINK], POLLIN } };
	unsigned message = 0;
	nfds_t count = 1;
	int fd;

	while (message < SLOTS) {
		if (socket_receive(watched[0].fd, &message, sizeof(message), &fd) <= 0)
			return false;
		if (message < SLOTS) {
			slots->fds[message] = fd;
			slots->count = message < slots->count ? slots->count : message + 1;
		}
	}
	if (message == RUN_NOW)
		return true;
	for (size_t slot = GATEWAY_FD_DNS_DATAGRAMS; slot < slots->count; slot++)
		watched[count++] = (struct pollfd){ slots->fds[slot], POLLIN };
	return TEMP_FAILURE_RETRY(poll(watched, count, -1)) > (watched[0].revents ? 1 : 0);
}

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
	bool absent[SLOTS] = { false };

	TRY(keep_capabilities());
	for (size_t slot = 0; slot < slots->count; slot++)
		if ((absent[slot] = slots->fds[slot] < 0))
			slots->fds[slot] = STDIN_FILENO;
	TRY(fd_arrange(slots->fds, slots->count));
	slots->fds[GATEWAY_FD_LINK] = GATEWAY_FD_LINK;
	for (size_t slot = GATEWAY_FD_LINK; slot < slots->count; slot++)
		if (absent[slot])
			close((int)slot);
	execve(GATEWAY_PROGRAM, (char *const[]){ (char *)GATEWAY_PROGRAM, (char *)id, NULL },
	       (char *const[]){ NULL });
	return fail_errno("execute " GATEWAY_PROGRAM);
}

static _Noreturn void stand_by(int link, const char *id)
{
	struct link_request failure = { LINK_FAILED };
	struct slots slots = { .count = 0 };

	FOREACH_IN_TABLE (fd, slots.fds)
		*fd = -1;
	slots.fds[GATEWAY_FD_LINK] = link;
	if (fd_close_others(STDERR_FILENO + 1, &link, 1) < 0 ||
	    (await_work(&slots) && become_gateway(&slots, id) < 0)) {
		(void)snprintf(failure.error, sizeof(failure.error), "%s", error_text());
		_exit(socket_send(slots.fds[GATEWAY_FD_LINK], &failure, sizeof(failure), -1) < 0);
	}
	pidfd_send_signal(slots.fds[GATEWAY_FD_INIT], SIGKILL, NULL, 0);
	_exit(EXIT_SUCCESS);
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

int standby_give(const struct standby *standby, unsigned slot, int fd)
{
	return fd < 0 ? 0 : socket_send(standby->link, &slot, sizeof(slot), fd);
}

int standby_release(const struct standby *standby, bool now)
{
	const unsigned message = now ? RUN_NOW : RUN_ON_DEMAND;

	return socket_send(standby->link, &message, sizeof(message), -1);
}
