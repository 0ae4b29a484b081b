/* The VMM as the runtime sees it: a program to start, and a socket to command it through. */
#pragma once

#include "container/container.h"
#include "vmm/control.h"

struct machine {
	const char *kernel;
	uint32_t cpus;
	uint64_t memory; /* all of the guest's */
};

/* Fails, with the remedy, if this host or this installation cannot run it. */
MUST_USE int machine_check(const struct machine *machine);

/* Returns the control socket, listening, for machine_start(). */
MUST_USE int machine_listen(const struct container *container);

/* Starts the VMM in the container's cgroup, to last as long as the process `pid`. */
MUST_USE int machine_start(const struct machine *machine, struct container *container, pid_t pid,
                           int listener, int complaints);

/* Returns a connection to the VMM, which the rest take. */
MUST_USE int machine_open(const struct container *container);

MUST_USE int machine_share(int control, const char *name, int tree, enum vmm_cache cache);

MUST_USE int machine_set_tap(int control, int tap);

/* Returns a stream to a port of the guest. All fail with -EPIPE if the VMM has gone. */
MUST_USE int machine_connect(int control, uint32_t port);

bool machine_is_alive(int control);
