/* The seccomp filters of the monitor and the gateway. Any other call fails with EPERM. */
#pragma once

#include "base/macro.h"

MUST_USE int seal_monitor(void);

/* It opens no file, makes only IP sockets, and can signal nothing but the container's init. */
MUST_USE int seal_gateway(void);
