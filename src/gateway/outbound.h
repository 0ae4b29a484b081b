/* Decides what becomes of a connection that the sandbox has made. */
#pragma once

#include "gateway/connection.h"

/* Its first step. */
int outbound_start(struct connection *connection);

/* Whether a rule or a secret needs each request to be read. */
bool outbound_is_inspected(const struct target *target);

/* Whether the connection is for `name`, which the client has stated by SNI or a Host header. */
bool outbound_is_for(struct connection *connection, const char *name);
