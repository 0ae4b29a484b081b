/* Judges one HTTP request, and makes it ready for the server. */
#pragma once

#include "gateway/connection.h"
#include "gateway/wire/http.h"

enum request_route {
	ROUTE_PLAIN,
	ROUTE_TLS,   /* to a server that has been verified: the only way that a secret goes */
	ROUTE_PROXY, /* plain, and in the form for a proxy */
};

/* Writes the audit line. It fails with EACCES if the policy refuses. */
[[nodiscard]] int request_prepare(struct connection *connection, struct http_reader *request,
                                  enum request_route route);

/* For one that could not be read, for the reason in error_text(), which is kept. */
void request_note_malformed(const struct connection *connection);

bool request_opens_websocket(const struct http_head *head);
