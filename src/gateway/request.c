#include "gateway/request.h"

#include <strings.h>

#include "gateway/dial.h"
#include "gateway/outbound.h"
#include "gateway/secrets.h"

/* Servers act on these in place of the method or the path that was judged. */
static const char *const overrides[] = {
	"X-HTTP-Method-Override", "X-HTTP-Method", "X-Method-Override",
	"X-Original-URL",         "X-Rewrite-URL",
};

bool request_opens_websocket(const struct http_head *head)
{
	const char *protocol;

	return http_find(head, "Upgrade", &protocol) == 1 && strcasecmp(protocol, "websocket") == 0;
}

static bool is_for_target(struct connection *connection, const char *authority, bool may_rename)
{
	const struct target *target = &connection->target;
	char name[POLICY_MAX_NAME + 1];
	struct target stated;

	if (!http_read_authority(authority, name, &stated) ||
	    (stated.port != 0 && stated.port != target->port))
		return false;
	if (!target->name)
		return !stated.name && IN6_ARE_ADDR_EQUAL(&stated.address, &target->address);
	return stated.name &&
	       (may_rename ? outbound_is_for(connection, name) : streq(name, target->name));
}

static struct verdict judge(struct connection *connection, struct http_reader *request,
                            enum request_route route)
{
	const struct http_head *head = &request->head;
	const bool is_fetch = streq(head->method, "GET") || streq(head->method, "HEAD");
	const char *host;
	struct verdict verdict;

	if (streq(head->method, "CONNECT") || (head->text[0] != '/' && !streq(head->text, "*")))
		return (struct verdict){ .reason = "it is a request for a proxy" };
	if (http_find(head, "Host", &host) != 1)
		return (struct verdict){ .reason = "it needs exactly one Host header" };
	if (!is_for_target(connection, host, route != ROUTE_TLS))
		return (struct verdict){
			.reason = arena_printf(&request->arena, "its Host header is %.256s", host),
		};
	verdict = policy_judge_request(&gateway.policy, &connection->target, head->method,
	                               head->text);
	/* Either would be an upload under the name of a fetch. */
	if (verdict.allowed && verdict.by_request &&
	    ((is_fetch && head->has_body) || request_opens_websocket(head)) &&
	    !policy_judge_request(&gateway.policy, &connection->target, "POST", head->text).allowed)
		return (struct verdict){
			false, verdict.rule,
			"a body or a WebSocket needs a rule that allows POST too"
		};
	return verdict;
}

static int rewrite(struct connection *connection, struct http_reader *request,
                   enum request_route route, string_list *used)
{
	struct http_head *head = &request->head;
	const char *login;

	if (!request_opens_websocket(head)) /* no other protocol can be followed */
		http_remove(head, "Upgrade");
	if (secrets_apply_to(&connection->target)) { /* what is compressed cannot be masked */
		http_set(request, "Accept-Encoding", "identity");
		http_remove(head, "Sec-WebSocket-Extensions");
	}
	TRY(secrets_apply(request, &connection->target, route == ROUTE_TLS, used));
	if (route != ROUTE_PROXY)
		return 0;
	http_remove(head, "Max-Forwards"); /* which would have the proxy itself answer a TRACE */
	head->text = arena_printf(&request->arena, "http://%s%s",
	                          dial_authority(&request->arena, connection),
	                          head->text[0] == '/' ? head->text : "");
	TRY(secrets_proxy_login(&request->arena, &login));
	if (login)
		http_set(request, "Proxy-Authorization", login);
	return 0;
}

static void add_secrets(struct connection *connection, string_list used)
{
	FOREACH (name, used) {
		bool is_new = true;

		FOREACH (known, connection->secrets)
			is_new &= *known != *name;
		if (is_new)
			*LIST_APPEND(&connection->arena, connection->secrets) = *name;
	}
}

int request_prepare(struct connection *connection, struct http_reader *request,
                    enum request_route route)
{
	const struct verdict verdict = judge(connection, request, route);
	struct http_head *head = &request->head;
	struct journal_entry entry = {
		"request",
		connection->host,
		connection->target.port,
		&verdict,
		.method = head->method,
		/* A query often holds a token. */
		.path = arena_strndup(&request->arena, head->text, strcspn(head->text, "?")),
	};
	int result;

	if (verdict.by_request)
		FOREACH_IN_TABLE (name, overrides)
			http_remove(head, *name);
	result = verdict.allowed ? rewrite(connection, request, route, &entry.secrets)
	                         : fail(EACCES, "%s", verdict.reason);
	if (result < 0 && verdict.allowed) {
		entry.error = error_text();
		entry.secrets.count = 0;
	}
	add_secrets(connection, entry.secrets);
	if (result < 0 || outbound_is_inspected(&connection->target))
		journal_add(&entry);
	return result;
}

void request_note_malformed(const struct connection *connection)
{
	journal_add(&(struct journal_entry){ "request", connection->host, connection->target.port,
	                                     &(struct verdict){ .reason = error_text() } });
}
