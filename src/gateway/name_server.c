#include "gateway/name_server.h"

#include "gateway/names.h"
#include "gateway/wire/cursor.h"
#include "gateway/wire/dns.h"

enum {
	MAX_QUERY_SIZE = 1232
};

/* A resolver asks for each type of address in turn, which is one lookup to a reader. */
static void note_lookup(const struct dns_query *query, const char *name,
                        const struct verdict *verdict)
{
	static struct dns_query previous;

	if (query->type != previous.type && streq(query->name, previous.name)) {
		previous = (struct dns_query){};
		return;
	}
	previous = *query;
	journal_add(&(struct journal_entry){ "lookup", name, .verdict = verdict });
}

/* Returns the answer's size, or 0 for none. */
static size_t answer(const uint8_t *message, size_t size, uint8_t out[static NS_PACKETSZ])
{
	struct verdict verdict = { .reason = "it is not a host name" };
	char name[POLICY_MAX_NAME + 1];
	struct in_addr address;
	struct dns_query query;
	const int code = dns_read_query(message, size, &query);
	bool is_name;

	if (code != ns_r_noerror)
		return code < 0 ? 0 : dns_write_answer(message, &query, code, nullptr, out);
	is_name = host_name_clean(query.name, strlen(query.name), name);
	if (is_name)
		verdict = policy_judge_lookup(&gateway.policy, name);
	note_lookup(&query, is_name ? name : query.name, &verdict);
	if (!verdict.allowed || query.type != ns_t_a)
		return dns_write_answer(message, &query,
		                        verdict.allowed ? ns_r_noerror : ns_r_nxdomain, nullptr,
		                        out);
	address = names_address_for(name);
	return dns_write_answer(message, &query, ns_r_noerror, &address, out);
}

/* The packet information goes back as it came, so the answer is from the address that was asked. */
static void on_datagram(int socket, short, void *)
{
	union {
		char space[CMSG_SPACE(sizeof(struct in6_pktinfo))];
		struct cmsghdr header;
	} control;
	uint8_t query[MAX_QUERY_SIZE], reply[NS_PACKETSZ];
	struct iovec data = { query, sizeof(query) };
	union socket_address client;
	struct msghdr message = { &client, sizeof(client), &data, 1, &control, sizeof(control) };
	const ssize_t size = recvmsg(socket, &message, 0);

	if (size < 0)
		return;
	data = (struct iovec){ reply, answer(query, (size_t)size, reply) };
	if (data.iov_len > 0)
		sendmsg(socket, &message, 0);
}

void name_server_listen(int datagrams)
{
	gateway_watch(datagrams, EV_READ, on_datagram, nullptr);
}

int name_server_serve(struct connection *connection)
{
	uint8_t query[NS_INT16SZ + MAX_QUERY_SIZE], reply[NS_INT16SZ + NS_PACKETSZ];
	const int client = connection->client.fd;
	struct cursor in = { query }, message;
	bool is_all;
	size_t size;
	int seen;

	TRY(seen = socket_peek(client, query, sizeof(query), &is_all));
	in.left = (size_t)seen;
	message = cursor_counted(&in, NS_INT16SZ);
	if (message.overrun)
		return is_all ? STEP_DONE : STEP_WAIT;
	size = answer(message.next, message.left, reply + NS_INT16SZ);
	reply[0] = (uint8_t)(size >> 8);
	reply[1] = (uint8_t)size;
	if (size == 0 || recv(client, query, NS_INT16SZ + message.left, 0) < 0 ||
	    send(client, reply, NS_INT16SZ + size, 0) != (ssize_t)(NS_INT16SZ + size))
		return STEP_DONE;
	return STEP_YIELD;
}
