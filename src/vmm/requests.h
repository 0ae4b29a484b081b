/* Answers the runtime's requests on the control socket, as control.h describes them. */
#pragma once

#include "vmm/machine.h"

enum {
	REQUESTS_MAX_CLIENTS = 256 /* one for each container and exec; more are turned away */
};

/* A thread, whose context is the `struct machine`. */
[[noreturn]] void requests_run(void *context);
