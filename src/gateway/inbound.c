#include "gateway/inbound.h"

#include "gateway/relay.h"

static int relay_inward(struct connection *connection, struct endpoint endpoint)
{
	union socket_address client = { .v6 = {} };
	struct link_reply reply;

	if (getpeername(connection->client.fd, &client.any, &(socklen_t){ sizeof(client) }) < 0)
		return fail_errno("read a client's address");
	connection_set_target(
		connection, nullptr,
		(struct endpoint){ endpoint_from(&client.any).address, endpoint.port });
	connection->last_event = "inbound";
	connection->is_inward = true;
	return relay_to(connection,
	                gateway_ask((struct link_request){ LINK_DIAL_INWARD, .endpoint = endpoint },
	                            &reply));
}

int inbound_start(struct connection *connection)
{
	struct endpoint original;

	TRY(endpoint_of_socket(connection->client.fd, &original));
	return relay_inward(connection, original);
}

int inbound_start_forward(struct connection *connection)
{
	static const struct verdict verdict = { true, "a forwarded port" };
	const struct policy_forward *forward = connection->context;
	struct endpoint endpoint;

	if (forward->inward) {
		TRY(endpoint_parse("127.0.0.1", forward->sandbox_port, &endpoint));
		return relay_inward(connection, endpoint);
	}
	TRY(endpoint_parse(forward->host_address, forward->host_port, &endpoint));
	connection_set_target(connection, nullptr, endpoint);
	journal_add(
		&(struct journal_entry){ "connect", connection->host, endpoint.port, &verdict });
	connection->last_event = "close";
	return relay_to(connection, endpoint_connect(&endpoint));
}
