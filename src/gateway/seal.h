/* The seccomp filters of the monitor and the gateway. Any other call fails with EPERM. */
#pragma once

#include "base/macro.h"

[[nodiscard]] int seal_monitor(void);

/* It opens no file, makes only IP sockets, and can signal nothing but the container's init. */
[[nodiscard]] int seal_gateway(void);
