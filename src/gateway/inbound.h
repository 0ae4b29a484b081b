/* The first steps of connections that no rule judges: the operator has opened their way. */
#pragma once

#include "gateway/connection.h"

/* To any port of the outer namespace: a published port, a probe or a port-forward. */
int inbound_start(struct connection *connection);

/* To the listener of the policy_forward that is the connection's context. */
int inbound_start_forward(struct connection *connection);
