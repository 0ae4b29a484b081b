/*
 * A request is not read before the last response has ended. So a refusal always has its turn, and
 * each response belongs to a known request. Nothing is read while the other side's output is full.
 */
#include "gateway/session.h"

#include <strings.h>

#include "gateway/request.h"
#include "gateway/secrets.h"
#include "gateway/stream.h"
#include "gateway/tls.h"
#include "gateway/wire/websocket.h"

enum {
	FULL = 64 << 10,
	TURNS = 32,
	HANDSHAKE_TIMEOUT_MS = 60 * 1000,
	LINGER_MS = 2000,
	/* For all sessions. Buffers can take twice what they hold. */
	MEMORY_BUDGET = 64 << 20,
	TLS_MEMORY = 16 << 10,
};

struct session {
	struct connection *connection;
	enum request_route route;
	struct stream client, server;
	struct http_reader request, response;
	struct evbuffer *piece; /* empty between calls */
	struct arena pattern_arena;
	string_list patterns; /* of the target's own secrets */
	struct mask mask, login_mask;
	size_t memory;
	struct websocket websocket;
	bool in_request, awaits_response, in_response, offers_upgrade, is_upgraded, lingers;
	bool is_cut_short; /* so the connection is reset, once the client has what came before */
};

/*
 * A proxy's error page may quote the request. Any server can send such a page, and would learn
 * about the login if that were what is looked for.
 */
static const char *login_header = "Proxy-Authorization";
static const string_list login_headers = { &login_header, 1 };

static size_t memory_in_use;

static size_t size_of(const struct evbuffer *buffer)
{
	return evbuffer_get_length(buffer);
}

/* A socket that is closed with unread data is reset, and the client might then miss the reply. */
static int finish(struct connection *connection)
{
	struct session *session = connection->stage;
	struct stream *client = &session->client;
	int more;

	client->is_closing = !session->is_cut_short;
	stream_flush(client);
	if (session->is_cut_short && size_of(client->out) == 0)
		return fail(EPROTO, "%s", connection->error);
	if (client->is_closed && !session->lingers) {
		session->lingers = true;
		connection_set_timeout(connection, LINGER_MS);
	}
	more = stream_fill(client);
	evbuffer_drain(client->in, size_of(client->in));
	if (more < 0 || (session->lingers && (client->has_ended || connection->timed_out)))
		return STEP_DONE;
	return more ? STEP_YIELD : STEP_WAIT;
}

/* These return true, as any progress does. */
static int end_session(struct session *session)
{
	session->connection->step = finish;
	return true;
}

/* Tells the client what error_text() says, if it is not in the middle of a response. */
static int refuse(struct session *session, enum http_status status)
{
	autofree char *reason = text_printable(error_text());
	autofree char *text = xasprintf("agentbox: %s: %s\n", session->connection->host, reason);

	session->connection->error = arena_printf(&session->connection->arena, "%s", reason);
	session->is_cut_short = session->in_response || session->is_upgraded;
	if (!session->is_cut_short)
		evbuffer_add_printf(session->client.out,
		                    "HTTP/1.1 %u %s\r\nContent-Type: text/plain\r\n"
		                    "Content-Length: %zu\r\nConnection: close\r\n\r\n%s",
		                    status, http_status_str(status), strlen(text),
		                    session->response.answers_head ? "" : text);
	return end_session(session);
}

static int begin_request(struct session *session)
{
	struct connection *connection = session->connection;
	const struct http_head *head = &session->request.head;
	int result;

	session->response.answers_head = streq(head->method, "HEAD");
	result = request_prepare(connection, &session->request, session->route);
	if (result < 0)
		return refuse(session,
		              result == -EACCES ? HTTP_STATUS_FORBIDDEN : HTTP_STATUS_BAD_GATEWAY);
	arena_free(&session->pattern_arena);
	session->patterns = secrets_patterns(&session->pattern_arena, &connection->target);
	session->offers_upgrade = request_opens_websocket(head);
	session->in_request = session->awaits_response = true;
	http_write_head(head, session->server.out);
	http_forget_headers(&session->request);
	return true;
}

static int read_request(struct session *session)
{
	const int event = http_read(&session->request, session->client.in, false, session->piece);

	if (event < 0) {
		(void)fail_within(event, "a malformed request");
		request_note_malformed(session->connection);
		return refuse(session, HTTP_STATUS_BAD_REQUEST);
	}
	if (event == HTTP_GOT_HEAD)
		return begin_request(session);
	http_write_body(&session->request.head, session->piece, event == HTTP_GOT_END,
	                session->server.out);
	if (event == HTTP_GOT_END)
		session->in_request = false;
	return true;
}

/* Both return whether they got any further. */
static int pump_up(struct session *session)
{
	struct stream *client = &session->client;

	if (size_of(session->server.out) >= FULL)
		return false;
	if (size_of(client->in) == 0) {
		session->server.is_closing = client->has_ended;
		if (client->has_ended && !session->awaits_response && !session->in_request &&
		    !session->is_upgraded)
			return end_session(session);
		return stream_fill(client);
	}
	if (session->is_upgraded)
		return evbuffer_add_buffer(session->server.out, client->in) == 0;
	return session->awaits_response && !session->in_request ? false : read_request(session);
}

static bool is_interim(const struct http_head *head)
{
	return head->status < HTTP_STATUS_OK && head->status != HTTP_STATUS_SWITCHING_PROTOCOLS;
}

static bool is_encoded(const struct http_head *head)
{
	FOREACH (header, head->headers)
		if (strcasecmp(header->name, "Content-Encoding") == 0 &&
		    strcasecmp(header->value, "identity") != 0)
			return true;
	return false;
}

static int begin_response(struct session *session)
{
	const struct http_head *head = &session->response.head;

	if (head->status == HTTP_STATUS_SWITCHING_PROTOCOLS &&
	    (!session->offers_upgrade || session->in_request || !request_opens_websocket(head)))
		return fail(EPROTO, "it switches to a protocol that was not asked for");
	if (is_encoded(head) && secrets_apply_to(&session->connection->target))
		return fail(EPROTO, "it is compressed, so a secret in it could not be masked");
	http_write_head(head, session->piece);
	mask_pass(&session->mask, session->piece, session->client.out, true);
	http_forget_headers(&session->response);
	session->in_response = true;
	return 0;
}

static int read_response(struct session *session)
{
	const struct http_head *head = &session->response.head;
	struct stream *server = &session->server;
	const int event =
		http_read(&session->response, server->in, server->has_ended, session->piece);

	TRY(event);
	if (event == HTTP_GOT_HEAD)
		return begin_response(session);
	mask_pass(&session->mask, session->piece, session->piece, event == HTTP_GOT_END);
	if (session->route == ROUTE_PROXY && head->status >= HTTP_STATUS_BAD_REQUEST)
		mask_pass(&session->login_mask, session->piece, session->piece,
		          event == HTTP_GOT_END);
	http_write_body(head, session->piece, event == HTTP_GOT_END, session->client.out);
	if (event == HTTP_GOT_END) {
		session->in_response = false;
		session->awaits_response = is_interim(head);
		session->is_upgraded = head->status == HTTP_STATUS_SWITCHING_PROTOCOLS;
	}
	return 0;
}

static int read_messages(struct session *session)
{
	if (!secrets_apply_to(&session->connection->target))
		return evbuffer_add_buffer(session->client.out, session->server.in);
	return websocket_pass(&session->websocket, &session->mask, session->server.in,
	                      session->client.out);
}

/* A server that ends, or speaks, between responses is done. The client may then try again. */
static int pump_down(struct session *session)
{
	struct stream *server = &session->server;
	const size_t unread = size_of(server->in);
	int result;

	if (size_of(session->client.out) >= FULL)
		return false;
	if (session->is_upgraded) {
		result = read_messages(session);
		if (result == 0 && server->has_ended)
			return end_session(session);
		if (result == 0)
			result = stream_fill(server);
		if (result >= 0)
			return result || size_of(server->in) != unread;
	} else if (unread == 0 && !server->has_ended) {
		result = stream_fill(server);
		if (result >= 0 || !session->in_response)
			return result >= 0 ? result : end_session(session);
	} else if (!session->awaits_response || (unread == 0 && !session->in_response)) {
		return end_session(session);
	} else if ((result = read_response(session)) == 0) {
		return true;
	}
	(void)fail_within(result, "the server's response");
	return refuse(session, HTTP_STATUS_BAD_GATEWAY);
}

/* Better to lose one connection than to be killed, with the container, for lack of memory. */
static int check_memory(struct session *session)
{
	const size_t before = session->memory;

	session->memory = size_of(session->client.in) + size_of(session->client.out) +
	                  size_of(session->server.in) + size_of(session->server.out) +
	                  size_of(session->request.pieces) + size_of(session->response.pieces) +
	                  (session->route == ROUTE_TLS ? TLS_MEMORY : 0);
	memory_in_use += session->memory - before;
	if (memory_in_use > MEMORY_BUDGET && session->memory > before)
		return fail(ENOBUFS, "the gateway holds too much for other connections");
	return 0;
}

static step_function converse;

static int take_turns(struct connection *connection)
{
	struct session *session = connection->stage;

	for (int turn = 0; turn < TURNS; turn++) {
		int up, down = false;

		TRY(up = pump_up(session));
		if (connection->step == converse)
			down = pump_down(session);
		/* A head is followed at once by what has come of its body, in the same packet. */
		if (!up || size_of(session->client.in) == 0)
			up |= stream_flush(&session->server);
		if (connection->step != converse)
			return STEP_NEXT;
		if (!down || size_of(session->server.in) == 0)
			down |= stream_flush(&session->client);
		if (session->client.is_broken)
			return fail(EPIPE, "the client has gone");
		if (!up && !down)
			return STEP_WAIT;
	}
	return STEP_YIELD;
}

static int converse(struct connection *connection)
{
	const int result = take_turns(connection);

	TRY(result);
	TRY(check_memory(connection->stage));
	return result;
}

/* The client's comes first, so that it can be told why the server's has failed. */
static int shake_hands(struct connection *connection)
{
	struct session *session = connection->stage;
	int done = stream_shake_hands(&session->client);

	if (done < 0)
		return fail_within(done, "the client");
	if (done)
		done = stream_shake_hands(&session->server);
	if (done < 0) {
		(void)fail_within(done, "the server");
		refuse(session, HTTP_STATUS_BAD_GATEWAY);
		return STEP_NEXT;
	}
	if (!done)
		return connection->timed_out ? fail(ETIMEDOUT, "the TLS handshake timed out")
		                             : STEP_WAIT;
	connection->step = converse;
	return STEP_NEXT;
}

static void free_session(void *stage)
{
	struct session *session = stage;

	stream_free(&session->client);
	stream_free(&session->server);
	http_reader_free(&session->request);
	http_reader_free(&session->response);
	evbuffer_free(session->piece);
	mask_free(&session->mask);
	mask_free(&session->login_mask);
	arena_free(&session->pattern_arena);
	memory_in_use -= session->memory;
	free(session);
}

static int start(struct connection *connection, enum request_route route)
{
	struct session *session = allocated(malloc(sizeof(*session)));

	*session = (struct session){ connection, route, .piece = allocated(evbuffer_new()) };
	stream_init(&session->client, connection->client.fd, &connection->traffic.received);
	stream_init(&session->server, connection->server.fd, &connection->traffic.sent);
	http_reader_init(&session->request, HTTP_REQUEST);
	http_reader_init(&session->response, HTTP_RESPONSE);
	mask_init(&session->mask, &session->patterns);
	mask_init(&session->login_mask, &login_headers);
	session->login_mask.covers_rest = true;
	connection_enter(connection, route == ROUTE_TLS ? shake_hands : converse, session,
	                 free_session);
	if (route == ROUTE_TLS) {
		connection_set_timeout(connection, HANDSHAKE_TIMEOUT_MS);
		TRY(check_memory(session));
		TRY(tls_as_server(connection, &session->client.tls));
		TRY(tls_as_client(connection, &session->server.tls));
	}
	return STEP_NEXT;
}

int session_start_plain(struct connection *connection)
{
	return start(connection, ROUTE_PLAIN);
}

int session_start_tls(struct connection *connection)
{
	return start(connection, ROUTE_TLS);
}

int session_start_proxied(struct connection *connection)
{
	return start(connection, ROUTE_PROXY);
}
