/* The guest's end of vsock. */
#pragma once

#include <stdint.h>

#include "base/macro.h"
#include "vmm/control.h"

/* Returns the listening socket. If `*port` is VMADDR_PORT_ANY, it becomes the one chosen. */
[[nodiscard]] int vsock_listen(uint32_t *port);

/* Returns the next connection from the host. */
[[nodiscard]] int vsock_accept(int listener);

/* Tells the VMM that connections can now be let through. A template is saved within this call. */
[[nodiscard]] int vsock_announce(struct vmm_greeting *out);
