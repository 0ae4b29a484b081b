#include "gateway/connection.h"

#include <netinet/tcp.h>
#include <poll.h>
#include <sys/resource.h>

enum {
	MAX_CONNECTIONS = 16384,
	SPARE_FDS = MAX_FORWARDS + 64, /* listeners, pipes and the resolver's */
	IDLE_BEFORE_PROBE_S = 120,
};

struct listener {
	step_function *first_step;
	const void *context;
};

static struct connection *connections;
static size_t connection_count, connection_limit;
static bool is_draining;

static struct timeval after(int ms)
{
	return (struct timeval){ ms / 1000, ms % 1000 * 1000 };
}

static void close_side(struct side *side, bool reset)
{
	if (side->fd < 0)
		return;
	if (reset)
		setsockopt(side->fd, SOL_SOCKET, SO_LINGER, &(struct linger){ 1, 0 },
		           sizeof(struct linger));
	event_free(side->event);
	fd_close(&side->fd);
}

static void note_end(const struct connection *connection, const char *error)
{
	const struct traffic forth = connection->traffic, back = { forth.received, forth.sent };

	journal_add(&(struct journal_entry){ connection->last_event, connection->host,
	                                     connection->target.port, .error = error,
	                                     .secrets = connection->secrets,
	                                     .traffic = connection->is_inward ? &back : &forth });
}

static void finish(struct connection *connection, const char *error)
{
	if (connection->last_event)
		note_end(connection, error ? error : connection->error);
	connection_enter(connection, nullptr, nullptr, nullptr);
	close_side(&connection->client, error);
	close_side(&connection->server, error);
	event_free(connection->waker);
	event_free(connection->timer);
	arena_free(&connection->arena);
	if ((*connection->place = connection->next))
		connection->next->place = connection->place;
	free(connection);
	if (--connection_count == 0 && is_draining)
		event_base_loopexit(gateway.loop, nullptr);
}

static void advance(int, short, void *context)
{
	struct connection *connection = context;
	int result;

	do
		result = connection->step(connection);
	while (result == STEP_NEXT);
	if (result == STEP_YIELD)
		connection_wake(connection);
	else if (result != STEP_WAIT)
		finish(connection, result < 0 ? error_text() : nullptr);
}

static void on_timeout(int fd, short events, void *context)
{
	((struct connection *)context)->timed_out = true;
	advance(fd, events, context);
}

/* The ends decide how to batch their writes. Probes find a peer that has vanished. */
static struct side watch_side(struct connection *connection, int fd)
{
	setsockopt(fd, SOL_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
	setsockopt(fd, SOL_TCP, TCP_KEEPIDLE, &(int){ IDLE_BEFORE_PROBE_S }, sizeof(int));
	setsockopt(fd, SOL_SOCKET, SO_KEEPALIVE, &(int){ 1 }, sizeof(int));
	/* Otherwise urgent data would be a byte that is passed on without having been seen. */
	setsockopt(fd, SOL_SOCKET, SO_OOBINLINE, &(int){ 1 }, sizeof(int));
	return (struct side){ fd,
		              gateway_watch(fd, EV_READ | EV_WRITE | EV_ET, advance, connection) };
}

static int refuse_excess(struct connection *)
{
	static const struct verdict verdict = { .reason = "too many connections are open" };

	journal_add(&(struct journal_entry){ "connect", "*", .verdict = &verdict });
	return fail(EMFILE, "%s", verdict.reason);
}

static void on_arrival(int socket, short events, void *context)
{
	const int fd = accept4(socket, nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC);
	const struct listener *listener = context;
	struct connection *connection;

	if (fd < 0)
		return;
	connection = allocated(malloc(sizeof(*connection)));
	*connection = (struct connection){
		.client = watch_side(connection, fd),
		.server.fd = -1,
		.waker = allocated(evtimer_new(gateway.loop, advance, connection)),
		.timer = allocated(evtimer_new(gateway.loop, on_timeout, connection)),
		.step = connection_count < connection_limit ? listener->first_step : refuse_excess,
		.context = listener->context,
		.next = connections,
		.place = &connections,
	};
	if (connections)
		connections->place = &connection->next;
	connections = connection;
	connection_count++;
	advance(fd, events, connection);
}

int connections_init(void)
{
	struct rlimit limit;

	getrlimit(RLIMIT_NOFILE, &limit);
	limit.rlim_cur = limit.rlim_max;
	if (limit.rlim_max <= SPARE_FDS || setrlimit(RLIMIT_NOFILE, &limit) < 0)
		return fail(EMFILE, "it needs more than %d descriptors", SPARE_FDS);
	connection_limit = (limit.rlim_max - SPARE_FDS) / 2;
	if (connection_limit > MAX_CONNECTIONS)
		connection_limit = MAX_CONNECTIONS;
	return 0;
}

void connections_listen(int socket, step_function *first_step, const void *context)
{
	struct listener *listener = arena_alloc(&gateway.arena, 1, sizeof(*listener));

	*listener = (struct listener){ first_step, context };
	gateway_watch(socket, EV_READ, on_arrival, listener);
}

static void on_drain(int, short, void *)
{
	const struct timeval wait = after(connections ? DRAIN_MS : 0);

	is_draining = true;
	event_base_loopexit(gateway.loop, &wait);
}

/* After this turn of the loop, in which a last connection may yet be accepted. */
void connections_drain(void)
{
	event_base_once(gateway.loop, -1, EV_TIMEOUT, on_drain, nullptr, nullptr);
}

void connections_close_all(void)
{
	while (connections)
		finish(connections, nullptr);
}

int connection_enter(struct connection *connection, step_function *step, void *stage,
                     void (*free_stage)(void *stage))
{
	if (connection->stage)
		connection->free_stage(connection->stage);
	event_del(connection->timer);
	connection->timed_out = false;
	connection->step = step;
	connection->stage = stage;
	connection->free_stage = free_stage;
	return STEP_NEXT;
}

void connection_set_target(struct connection *connection, const char *name,
                           struct endpoint endpoint)
{
	const struct address_text address = address_format(&endpoint.address);

	memccpy(connection->host, name ? name : address.text, '\0', POLICY_MAX_NAME + 1);
	connection->target = (struct target){ name ? connection->host : nullptr, endpoint.address,
		                              endpoint.port };
}

int connection_set_server(struct connection *connection, int fd)
{
	TRY(fd);
	close_side(&connection->server, false);
	connection->server = watch_side(connection, fd);
	return 0;
}

int connection_is_established(const struct connection *connection)
{
	const int server = connection->server.fd;
	struct tcp_info info;
	int error = ETIMEDOUT;

	if (getsockopt(server, SOL_TCP, TCP_INFO, &info, &(socklen_t){ sizeof(info) }) < 0)
		return fail_errno("connect");
	if (info.tcpi_state == TCP_SYN_SENT && !connection->timed_out)
		return false;
	/* One that was accepted and then reset may have said something first. */
	if (info.tcpi_state != TCP_SYN_SENT && recv(server, &(char){}, 1, MSG_PEEK) >= 0)
		return true;
	if (info.tcpi_state != TCP_SYN_SENT)
		error = errno;
	return error == EAGAIN ? true : fail(error, "connect: %s", strerror(error));
}

void connection_set_timeout(struct connection *connection, int ms)
{
	const struct timeval wait = after(ms);

	connection->timed_out = false;
	event_add(connection->timer, &wait);
}

void connection_wake(struct connection *connection)
{
	event_add(connection->waker, &(struct timeval){});
}

int socket_peek(int socket, void *data, size_t size, bool *is_all)
{
	const bool has_ended = fd_wait(socket, POLLRDHUP, 0) != 0;
	const ssize_t seen = recv(socket, data, size, MSG_PEEK);

	*is_all = has_ended || seen == (ssize_t)size;
	if (seen < 0)
		return errno == EAGAIN ? 0 : fail_errno("receive");
	return (int)seen;
}
