/*
 * Many sites share an address, so an allowed name must also be the one that the client asks the
 * server for. On the web's ports, and where requests are inspected, the client speaks first and
 * must speak TLS or HTTP; nothing is dialled before. On other ports the server may speak first, and
 * any protocol passes, but TLS and HTTP are checked if they are recognised.
 */
#include "gateway/outbound.h"

#include <poll.h>

#include "gateway/dial.h"
#include "gateway/names.h"
#include "gateway/relay.h"
#include "gateway/secrets.h"
#include "gateway/session.h"
#include "gateway/wire/greeting.h"

bool outbound_is_inspected(const struct target *target)
{
	return policy_judge_connection(&gateway.policy, target).by_request ||
	       secrets_apply_to(target);
}

/*
 * The sandbox finds a name of the hosts file without asking, and dials its real address. Until the
 * client says which it meant, any such name will do. If a rule allows the address itself, a name
 * matters only for its secrets and its limits on requests.
 */
static void guess_name(struct connection *connection, struct endpoint endpoint)
{
	const bool is_listed =
		policy_judge_connection(&gateway.policy, &connection->target).allowed;
	const host_list hosts = names_hosts();

	FOREACH (entry, hosts) {
		const struct target target = { entry->name, endpoint.address, endpoint.port };

		if (IN6_ARE_ADDR_EQUAL(&entry->address, &endpoint.address) &&
		    policy_judge_connection(&gateway.policy, &target).allowed &&
		    (outbound_is_inspected(&target) || (!is_listed && !connection->target.name)))
			connection_set_target(connection, entry->name, endpoint);
	}
}

bool outbound_is_for(struct connection *connection, const char *name)
{
	const struct target stated = { name, connection->target.address, connection->target.port };
	const host_list hosts = names_hosts();

	if (streq(name, connection->host))
		return true;
	FOREACH (entry, hosts)
		if (IN6_ARE_ADDR_EQUAL(&entry->address, &stated.address) &&
		    streq(entry->name, name) &&
		    policy_judge_connection(&gateway.policy, &stated).allowed &&
		    dial_judge_address(&stated, &stated.address).allowed) {
			connection_set_target(connection, name,
			                      (struct endpoint){ stated.address, stated.port });
			return true;
		}
	return false;
}

static bool is_strict(const struct target *target)
{
	return target->port == HTTP_PORT || target->port == HTTPS_PORT ||
	       outbound_is_inspected(target);
}

static int refuse(const struct connection *connection, const char *reason)
{
	return dial_refuse(connection, (struct verdict){ .reason = reason }, nullptr);
}

static int reach(struct connection *connection, step_function *then)
{
	if (connection->server.fd >= 0)
		return connection_enter(connection, then, nullptr, nullptr);
	return dial_start(connection, false, then);
}

static int route_tls(struct connection *connection, const char *name)
{
	const struct target *target = &connection->target;

	if (target->name && !*name && is_strict(target))
		return refuse(connection, "its TLS handshake names no server");
	if (target->name && *name && !outbound_is_for(connection, name)) {
		autofree char *reason = xasprintf("its TLS handshake is for %s", name);

		return refuse(connection, reason);
	}
	return reach(connection, outbound_is_inspected(target) ? session_start_tls : relay_start);
}

static int route_http(struct connection *connection)
{
	if (connection->server.fd < 0 && policy_uses_proxy(&gateway.policy, &connection->target))
		return dial_start(connection, true, session_start_proxied);
	return reach(connection, session_start_plain);
}

/* The bytes stay in the socket, for whichever stage comes next. */
static int await_greeting(struct connection *connection)
{
	const int server = connection->server.fd;
	uint8_t data[GREETING_MAX_SIZE];
	char name[POLICY_MAX_NAME + 1];
	bool is_all;
	int size;

	TRY(size = socket_peek(connection->client.fd, data, sizeof(data), &is_all));
	switch (greeting_read(data, (size_t)size, name)) {
	case GREETING_TLS:
		return route_tls(connection, name);
	case GREETING_HTTP:
		return route_http(connection);
	case GREETING_BAD_TLS:
		return refuse(connection, "its TLS handshake is malformed");
	case GREETING_INCOMPLETE:
		if (!is_all && (server < 0 || fd_wait(server, POLLIN, 0) == 0))
			return STEP_WAIT;
		break;
	case GREETING_OTHER:
		break;
	}
	if (size > 0 && is_strict(&connection->target))
		return refuse(connection, "it speaks neither TLS nor HTTP/1");
	return reach(connection, relay_start);
}

int outbound_start(struct connection *connection)
{
	const struct target *target = &connection->target;
	struct endpoint original;
	struct verdict verdict;

	TRY(endpoint_of_socket(connection->client.fd, &original));
	connection_set_target(connection, names_behind(&original.address), original);
	if (!target->name)
		guess_name(connection, original);
	verdict = policy_judge_connection(&gateway.policy, target);
	if (!verdict.allowed)
		return dial_refuse(connection, verdict, nullptr);
	if (!target->name && !outbound_is_inspected(target))
		return dial_start(connection, false, relay_start);
	if (is_strict(target))
		return connection_enter(connection, await_greeting, nullptr, nullptr);
	return dial_start(connection, false, await_greeting);
}
