/*
 * The stage that reaches an allowed target: it resolves the name, judges each address, and connects
 * to one that it has judged, or else goes through the upstream proxy.
 */
#pragma once

#include "gateway/connection.h"

/*
 * Goes on to `then`. With `no_tunnel` a proxy is only connected to, and gets the requests itself:
 * proxies commonly refuse CONNECT to port 80.
 */
int dial_start(struct connection *connection, bool no_tunnel, step_function *then);

/* Whether the target may be at that address. */
struct verdict dial_judge_address(const struct target *target, const struct in6_addr *address);

/* Writes the audit line, and fails. */
int dial_refuse(const struct connection *connection, struct verdict verdict, const char *address);

/* HOST:PORT, as HTTP writes it. */
char *dial_authority(struct arena *arena, const struct connection *connection);
