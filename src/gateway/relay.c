/*
 * Bytes are spliced through a pipe, which a direction holds only while its receiver lags. When no
 * pipe is free, they are peeked at, and taken only as far as they could be sent. So an open
 * connection has no buffer here, whatever its ends do.
 */
#include "gateway/relay.h"

enum {
	MAX_PIPES = 8, /* all of a user's pipes share one allowance */
	PIPE_SIZE = 1 << 20,
	COPY_SIZE = 64 << 10,
	TURNS = 16,
};

struct pipe {
	int ends[2];
	size_t held;
	bool is_made, is_taken;
};

struct direction {
	int from, to;
	uint64_t *count;
	struct pipe *pipe;
	bool has_ended;
	int error; /* in sending */
};

struct relay {
	struct direction up, down;
};

static struct pipe pipes[MAX_PIPES];

static struct pipe *take_pipe(void)
{
	FOREACH_IN_TABLE (pipe, pipes) {
		if (pipe->is_taken)
			continue;
		if (!pipe->is_made) {
			if (pipe2(pipe->ends, O_NONBLOCK | O_CLOEXEC) < 0)
				return nullptr;
			fcntl(pipe->ends[0], F_SETPIPE_SZ, PIPE_SIZE);
		}
		pipe->is_made = pipe->is_taken = true;
		return pipe;
	}
	return nullptr;
}

static void return_pipe(struct direction *direction)
{
	struct pipe *pipe = direction->pipe;

	direction->pipe = nullptr;
	if (!pipe)
		return;
	pipe->is_taken = false;
	if (pipe->held > 0) {
		close(pipe->ends[0]);
		close(pipe->ends[1]);
		*pipe = (struct pipe){};
	}
}

/* What the other end has sent is still delivered, so a failure ends only this direction. */
static bool count_sent(struct direction *direction, ssize_t sent)
{
	if (sent > 0) {
		*direction->count += (size_t)sent;
	} else if (errno != EAGAIN) {
		direction->error = errno;
		direction->has_ended = true;
	}
	return sent > 0;
}

/* These return whether there may be more to do. */
static int copy(struct direction *direction)
{
	static char data[COPY_SIZE];
	const ssize_t seen = recv(direction->from, data, sizeof(data), MSG_PEEK);
	ssize_t sent;

	if (seen < 0)
		return errno == EAGAIN ? false : fail_errno("receive");
	if (seen == 0) {
		shutdown(direction->to, SHUT_WR);
		direction->has_ended = true;
		return false;
	}
	sent = send(direction->to, data, (size_t)seen, 0);
	return count_sent(direction, sent) &&
	       recv(direction->from, data, (size_t)sent, MSG_TRUNC) > 0;
}

static int move(struct direction *direction)
{
	struct pipe *pipe = direction->pipe ? direction->pipe : take_pipe();
	ssize_t size;

	if (!(direction->pipe = pipe))
		return copy(direction);
	if (pipe->held == 0) {
		size = splice(direction->from, nullptr, pipe->ends[1], nullptr, PIPE_SIZE,
		              SPLICE_F_NONBLOCK);
		if (size < 0 && errno != EAGAIN)
			return fail_errno("receive");
		if (size <= 0) { /* it also stops at urgent data, which only a read gets past */
			return_pipe(direction);
			return copy(direction);
		}
		pipe->held = (size_t)size;
	}
	size = splice(pipe->ends[0], nullptr, direction->to, nullptr, pipe->held,
	              SPLICE_F_NONBLOCK);
	if (!count_sent(direction, size))
		return false;
	if ((pipe->held -= (size_t)size) == 0)
		return_pipe(direction);
	return true;
}

static int run(struct direction *direction)
{
	int more = !direction->has_ended;

	for (int turn = 0; more && turn < TURNS; turn++)
		TRY(more = move(direction));
	return more;
}

/* Nothing more is read from it, so its reset would otherwise be seen only by the next send. */
static void check_ended(const struct direction *ended, struct direction *opposite)
{
	if (ended->has_ended && !opposite->has_ended)
		getsockopt(ended->from, SOL_SOCKET, SO_ERROR, &opposite->error,
		           &(socklen_t){ sizeof(opposite->error) });
	opposite->has_ended |= opposite->error != 0;
}

static int step(struct connection *connection)
{
	struct relay *relay = connection->stage;
	int more_up, more_down, error;

	TRY(more_up = run(&relay->up));
	TRY(more_down = run(&relay->down));
	check_ended(&relay->up, &relay->down);
	check_ended(&relay->down, &relay->up);
	if (!relay->up.has_ended || !relay->down.has_ended)
		return more_up || more_down ? STEP_YIELD : STEP_WAIT;
	error = relay->up.error ? relay->up.error : relay->down.error;
	return error ? fail(error, "send: %s", strerror(error)) : STEP_DONE;
}

static void free_relay(void *stage)
{
	struct relay *relay = stage;

	return_pipe(&relay->up);
	return_pipe(&relay->down);
	free(relay);
}

int relay_start(struct connection *connection)
{
	const int client = connection->client.fd, server = connection->server.fd;
	struct relay *relay = allocated(malloc(sizeof(*relay)));

	*relay = (struct relay){ { client, server, &connection->traffic.sent },
		                 { server, client, &connection->traffic.received } };
	return connection_enter(connection, step, relay, free_relay);
}

static int await_server(struct connection *connection)
{
	const int established = connection_is_established(connection);

	TRY(established);
	return established ? relay_start(connection) : STEP_WAIT;
}

int relay_to(struct connection *connection, int server)
{
	TRY(connection_set_server(connection, server));
	connection_enter(connection, await_server, nullptr, nullptr);
	connection_set_timeout(connection, CONNECT_TIMEOUT_MS);
	return STEP_NEXT;
}
