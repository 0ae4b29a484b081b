#include "gateway/gateway.h"

#include <signal.h>
#include <stdio.h>
#include <sys/pidfd.h>

#include "base/socket.h"

struct gateway gateway;

struct event *gateway_watch(int fd, short events, event_callback_fn handler, void *context)
{
	struct event *event = allocated(
		event_new(gateway.loop, fd, (short)(events | EV_PERSIST), handler, context));

	if (event_add(event, nullptr) < 0) {
		(void)fail_errno("watch a socket");
		gateway_fail();
	}
	return event;
}

int gateway_ask(struct link_request request, struct link_reply *reply)
{
	int fd, size;

	TRY(socket_send(GATEWAY_FD_LINK, &request, sizeof(request), -1));
	TRY(size = socket_receive(GATEWAY_FD_LINK, reply, sizeof(*reply), &fd));
	if (size == 0)
		return fail(EPIPE, "the container has ended");
	if (reply->result < 0)
		return fail(-reply->result, "%s", reply->text);
	return fd < 0 ? 0 : fd;
}

/* The monitor does the killing, so that it has the reason first. */
void gateway_fail(void)
{
	struct link_request request = { LINK_FAILED };

	(void)snprintf(request.error, sizeof(request.error), "%s", error_text());
	if (socket_send(GATEWAY_FD_LINK, &request, sizeof(request), -1) < 0)
		pidfd_send_signal(GATEWAY_FD_INIT, SIGKILL, nullptr, 0);
	_exit(EXIT_FAILURE);
}
