#include "guest/streams.h"

#include <sys/socket.h>

#include <linux/vm_sockets.h>

#include "guest/vsock.h"

static bool is_carried(const struct streams *streams, int fd)
{
	return streams->carried & 1U << fd;
}

int streams_prepare(struct streams *streams, uint32_t carried, bool terminal,
                    struct process_options *options)
{
	*streams = (struct streams){
		carried, { -1, -1, -1 }, { -1, -1, -1 }, -1, { PUMP_IDLE, PUMP_IDLE, PUMP_IDLE }
	};
	for (int fd = 0; fd < GUEST_STREAM_COUNT; fd++) {
		const bool is_input = fd == STDIN_FILENO;
		int ends[2];

		if (fd == STDERR_FILENO && (carried & GUEST_STDERR_TO_STDOUT)) {
			options->stdio[fd] =
				fcntl(options->stdio[STDOUT_FILENO], F_DUPFD_CLOEXEC, 0);
		} else if (terminal || !is_carried(streams, fd)) {
			options->stdio[fd] = open("/dev/null", O_RDWR | O_CLOEXEC);
		} else {
			options->stdio[fd] = pipe2(ends, O_CLOEXEC) < 0 ? -1 : ends[!is_input];
			streams->our_ends[fd] = options->stdio[fd] < 0 ? -1 : ends[is_input];
		}
		if (options->stdio[fd] < 0)
			return fail_errno("open descriptor %d", fd);
	}
	return 0;
}

/* START may be waiting in the session already, so only its end counts. */
static int accept_unless_gone(int listener, int session)
{
	struct pollfd watched[] = { { listener, POLLIN }, { session, POLLRDHUP } };

	if (TEMP_FAILURE_RETRY(poll(watched, ARRAY_SIZE(watched), -1)) < 0)
		return fail_errno("poll");
	return watched[0].revents ? vsock_accept(listener) : fail(EPIPE, "the stand-in has gone");
}

int streams_connect(struct streams *streams, int session)
{
	uint32_t port = VMADDR_PORT_ANY;
	autoclose int listener = vsock_listen(&port);

	TRY(listener);
	TRY(guest_reply_send(session, GUEST_READY, port));
	for (int expected = 0; expected < GUEST_STREAM_COUNT; expected++) {
		autoclose int connection = -1;
		unsigned char fd;

		if (!is_carried(streams, expected))
			continue;
		TRY(connection = accept_unless_gone(listener, session));
		if (read(connection, &fd, 1) != 1 || fd >= GUEST_STREAM_COUNT ||
		    streams->sockets[fd] >= 0)
			return fail(EPROTO, "a stream does not say which it is");
		streams->sockets[fd] = fd_take(&connection);
	}
	return 0;
}

void streams_begin(struct streams *streams, struct process_options *options, int terminal)
{
	streams->terminal = terminal;
	for (int fd = 0; fd < GUEST_STREAM_COUNT; fd++) {
		const int inner = terminal >= 0 ? terminal : streams->our_ends[fd];
		const int outer = streams->sockets[fd];
		unsigned flags = PUMP_CLOSES_FROM | PUMP_CLOSES_TO;

		fd_close(&options->stdio[fd]);
		if (outer < 0)
			continue;
		/* The terminal serves both directions, and outlasts each. */
		if (terminal >= 0)
			flags = fd == STDIN_FILENO ? PUMP_CLOSES_FROM : PUMP_CLOSES_TO;
		fcntl(inner, F_SETFL, O_NONBLOCK);
		fcntl(outer, F_SETFL, O_NONBLOCK);
		streams->pumps[fd] = fd == STDIN_FILENO ? (struct pump){ outer, inner, flags }
		                                        : (struct pump){ inner, outer, flags };
	}
}

void streams_end(struct streams *streams)
{
	for (int fd = 0; fd < GUEST_STREAM_COUNT; fd++) {
		if (fd != STDIN_FILENO)
			pump_drain(&streams->pumps[fd]);
		pump_finish(&streams->pumps[fd]);
	}
}
