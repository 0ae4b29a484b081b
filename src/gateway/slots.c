#include "gateway/slots.h"

#include <poll.h>
#include <signal.h>
#include <sys/pidfd.h>

#include "base/fd.h"
#include "base/socket.h"

static bool has_work(struct slots *slots)
{
	struct pollfd watched[SLOT_COUNT] = { { slots->fds[GATEWAY_FD_LINK], POLLIN } };
	unsigned message = 0;
	nfds_t count = 1;
	int fd;

	while (message < SLOT_COUNT) {
		if (socket_receive(watched[0].fd, &message, sizeof(message), &fd) <= 0)
			return false;
		if (message < SLOT_COUNT) {
			slots->fds[message] = fd;
			slots->count = message < slots->count ? slots->count : message + 1;
		}
	}
	if (message == SLOTS_RUN_NOW)
		return true;
	for (size_t slot = GATEWAY_FD_DNS_DATAGRAMS; slot < slots->count; slot++)
		watched[count++] = (struct pollfd){ slots->fds[slot], POLLIN };
	/* What the sandbox sent before its end is still work. */
	return TEMP_FAILURE_RETRY(poll(watched, count, -1)) > (watched[0].revents ? 1 : 0);
}

void slots_await_work(struct slots *slots)
{
	if (has_work(slots))
		return;
	pidfd_send_signal(slots->fds[GATEWAY_FD_INIT], SIGKILL, nullptr, 0);
	_exit(EXIT_SUCCESS);
}

int slots_arrange(struct slots *slots)
{
	int sources[SLOT_COUNT];

	/* Standard input is /dev/null, and holds an empty slot's place meanwhile. */
	for (size_t slot = 0; slot < slots->count; slot++)
		sources[slot] = slots->fds[slot] < 0 ? STDIN_FILENO : slots->fds[slot];
	TRY(fd_arrange(sources, slots->count));
	for (int slot = GATEWAY_FD_LINK; slot < (int)slots->count; slot++) {
		if (slots->fds[slot] < 0)
			close(slot);
		else
			slots->fds[slot] = slot;
	}
	return 0;
}
