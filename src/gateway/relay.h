/* The last stage of a connection that is passed through: bytes in both directions, unread. */
#pragma once

#include "gateway/connection.h"

/* Once the server has accepted. */
int relay_start(struct connection *connection);

/* For a connection that needs no verdict: waits for `server`, which is connecting, and relays. */
int relay_to(struct connection *connection, int server);
