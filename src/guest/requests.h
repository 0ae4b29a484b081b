/* What the host asks of the guest, done with the same container code as on the host. */
#pragma once

#include "container/container.h"
#include "guest/protocol.h"

#define GUEST_STATE_ROOT "/run/containers"

/* Reads a connection's request and sees it through. A failure is sent back. */
void requests_serve(int connection);

/* Serve GUEST_CREATE and GUEST_EXEC, until the process has exited. */
[[nodiscard]] int session_create(int connection, const struct guest_request *request);
[[nodiscard]] int session_exec(int connection, const struct guest_request *request);
