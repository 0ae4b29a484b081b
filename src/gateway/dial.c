#include "gateway/dial.h"

#include "gateway/resolver.h"
#include "gateway/secrets.h"

enum {
	NEXT_ADDRESS_AFTER_MS = 2 * 1000,
	PROXY_TIMEOUT_MS = 60 * 1000,
	/* Behind a proxy, queries for outside names may simply be dropped. */
	PROXIED_LOOKUP_MS = 1000,
	MAX_PROXY_REPLY_SIZE = 16 << 10,
};

struct dial {
	struct lookup *lookup; /* of the target, and then of the proxy */
	size_t tried;
	const struct policy_proxy *proxy; /* nullptr for a direct connection */
	bool no_tunnel;
	step_function *then;
};

struct verdict dial_judge_address(const struct target *target, const struct in6_addr *address)
{
	return policy_judge_address(&gateway.policy, target, address,
	                            addresses_contain(gateway.own_addresses, address));
}

static void note(const struct connection *connection, struct verdict verdict, const char *address)
{
	journal_add(&(struct journal_entry){ "connect", connection->host, connection->target.port,
	                                     &verdict,
	                                     connection->target.name ? address : nullptr });
}

int dial_refuse(const struct connection *connection, struct verdict verdict, const char *address)
{
	note(connection, verdict, address);
	return fail(EACCES, "%s", verdict.reason);
}

char *dial_authority(struct arena *arena, const struct connection *connection)
{
	return arena_printf(arena, strchr(connection->host, ':') ? "[%s]:%u" : "%s:%u",
	                    connection->host, connection->target.port);
}

static int hand_over(struct connection *connection)
{
	return connection_enter(connection, ((struct dial *)connection->stage)->then, nullptr,
	                        nullptr);
}

/* Returns its status. */
static int read_proxy_reply(const char *text, size_t size)
{
	struct evbuffer *in = allocated(evbuffer_new());
	struct http_reader reader;
	int result;

	evbuffer_add(in, text, size);
	http_reader_init(&reader, HTTP_RESPONSE);
	result = http_read(&reader, in, true, in) == HTTP_GOT_HEAD ? (int)reader.head.status : 0;
	http_reader_free(&reader);
	evbuffer_free(in);
	return result;
}

/* What follows the reply is the server's, and stays in the socket. */
static int await_tunnel(struct connection *connection)
{
	static const char blank_line[] = "\r\n\r\n";
	char reply[MAX_PROXY_REPLY_SIZE];
	const char *end;
	int size, status;
	bool is_all;

	TRY(size = socket_peek(connection->server.fd, reply, sizeof(reply), &is_all));
	end = memmem(reply, (size_t)size, blank_line, strlen(blank_line));
	if (!end)
		return is_all || connection->timed_out ? fail(EPROTO, "the proxy did not answer")
		                                       : STEP_WAIT;
	size = (int)recv(connection->server.fd, reply, (size_t)(end - reply) + strlen(blank_line),
	                 0);
	status = size > 0 ? read_proxy_reply(reply, (size_t)size) : 0;
	if (status / 100 != 2)
		return fail(ECONNREFUSED, "the proxy answered with status %d", status);
	return hand_over(connection);
}

static int ask_for_tunnel(struct connection *connection)
{
	autoarena struct arena arena = {};
	const char *authority = dial_authority(&arena, connection), *login, *request;

	TRY(secrets_proxy_login(&arena, &login));
	request = arena_printf(&arena, "CONNECT %s HTTP/1.1\r\nHost: %s\r\n%s%s%s\r\n", authority,
	                       authority, login ? "Proxy-Authorization: " : "", login ? login : "",
	                       login ? "\r\n" : "");
	if (send(connection->server.fd, request, strlen(request), 0) != (ssize_t)strlen(request))
		return fail_errno("write to the proxy");
	connection->step = await_tunnel;
	connection_set_timeout(connection, PROXY_TIMEOUT_MS);
	return STEP_NEXT;
}

static int connect_next(struct connection *connection);

static int await_connection(struct connection *connection)
{
	const struct dial *dial = connection->stage;
	const int established = connection_is_established(connection);

	if (established <= 0)
		return established < 0 ? connect_next(connection) : STEP_WAIT;
	return dial->proxy && !dial->no_tunnel ? ask_for_tunnel(connection) : hand_over(connection);
}

/* The error text is that of the last attempt. */
static int connect_next(struct connection *connection)
{
	struct dial *dial = connection->stage;
	const struct lookup *lookup = dial->lookup;

	while (dial->tried < lookup->count) {
		const struct endpoint server = {
			lookup->addresses[dial->tried++],
			dial->proxy ? dial->proxy->port : connection->target.port,
		};

		if (connection_set_server(connection, endpoint_connect(&server)) < 0)
			continue;
		connection->step = await_connection;
		connection_set_timeout(connection, dial->tried < lookup->count
		                                           ? NEXT_ADDRESS_AFTER_MS
		                                           : CONNECT_TIMEOUT_MS);
		return STEP_NEXT;
	}
	if (lookup->count == 0)
		(void)fail(ENOENT, "resolve: %s", lookup->error);
	return dial->proxy ? fail_within(-EHOSTUNREACH, "the proxy") : -EHOSTUNREACH;
}

static int await_proxy_address(struct connection *connection)
{
	const struct dial *dial = connection->stage;

	return dial->lookup->is_done ? connect_next(connection) : STEP_WAIT;
}

/* Drops the addresses that are refused. A proxy chooses for itself, so then none may be. */
static int judge_addresses(struct connection *connection, struct lookup *lookup, bool all)
{
	size_t kept = 0;

	for (size_t i = 0; i < lookup->count; i++) {
		const struct in6_addr address = lookup->addresses[i];
		const struct verdict verdict = dial_judge_address(&connection->target, &address);

		if (verdict.allowed)
			lookup->addresses[kept++] = address;
		else if (all || (kept == 0 && i + 1 == lookup->count))
			return dial_refuse(connection, verdict, address_format(&address).text);
	}
	lookup->count = kept;
	return 0;
}

static int await_addresses(struct connection *connection)
{
	struct dial *dial = connection->stage;
	struct lookup *lookup = dial->lookup;
	struct address_text first;

	if (!lookup->is_done && !connection->timed_out)
		return STEP_WAIT;
	TRY(judge_addresses(connection, lookup, dial->proxy));
	first = address_format(&lookup->addresses[0]);
	note(connection, policy_judge_connection(&gateway.policy, &connection->target),
	     lookup->count > 0 ? first.text : nullptr);
	connection->last_event = "close";
	if (!dial->proxy)
		return connect_next(connection);
	lookup_free(lookup);
	dial->lookup = lookup_start(dial->proxy->host, true, connection);
	connection->step = await_proxy_address;
	return STEP_NEXT;
}

static void free_dial(void *stage)
{
	lookup_free(((struct dial *)stage)->lookup);
	free(stage);
}

int dial_start(struct connection *connection, bool no_tunnel, step_function *then)
{
	const struct policy *policy = &gateway.policy;
	/* With a search domain the sandbox could choose a name that another rule is meant for. */
	const bool by_wildcard = *policy_judge_connection(policy, &connection->target).rule == '*';
	struct dial *dial = allocated(malloc(sizeof(*dial)));

	*dial = (struct dial){
		.lookup = lookup_start(connection->host, !by_wildcard, connection),
		.proxy = policy_uses_proxy(policy, &connection->target) ? policy->network->proxy
		                                                        : nullptr,
		.no_tunnel = no_tunnel,
		.then = then,
	};
	connection_enter(connection, await_addresses, dial, free_dial);
	if (dial->proxy)
		connection_set_timeout(connection, PROXIED_LOOKUP_MS);
	return STEP_NEXT;
}
