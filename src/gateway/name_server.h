/* Answers the sandbox's DNS queries from the policy alone. None is ever passed on. */
#pragma once

#include "gateway/connection.h"

void name_server_listen(int datagrams);

/* The first step of a TCP connection to port 53. */
int name_server_serve(struct connection *connection);
