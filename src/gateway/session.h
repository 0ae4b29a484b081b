/*
 * The last stage of a connection on which HTTP is read. Each request is judged; bodies stream in
 * both directions at once. The three ways in are those of enum request_route.
 */
#pragma once

#include "gateway/connection.h"

int session_start_plain(struct connection *connection);
int session_start_tls(struct connection *connection);
int session_start_proxied(struct connection *connection);
