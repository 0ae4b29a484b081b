/* The VMM as the runtime sees it: a program to start, and a socket to command it through. */
#pragma once

#include "container/container.h"
#include "vmm/control.h"

#define MACHINE_VMM PKGLIBEXECDIR "/agentbox-vmm"
#define MACHINE_INIT PKGLIBEXECDIR "/guest/init"

struct machine {
	const char *kernel;
	uint32_t cpus;
	uint64_t memory; /* all of the guest's */
};

/* Fails, with the remedy, if this host or this installation cannot run it. */
[[nodiscard]] int machine_check(const struct machine *machine);

/* Returns the control socket, listening, for machine_start(). */
[[nodiscard]] int machine_listen(const struct container *container);

struct machine_launch {
	const struct create_options *options;
	const struct oci_resources *limits; /* for a pod's VMM */
	pid_t pid; /* it lasts as long as this process, and takes its user namespace */
	int listener, complaints;
	int saved; /* a template, or negative to boot */
};

/* Starts the VMM in the container's cgroup, or beside it if the machine is a pod's. */
[[nodiscard]] int machine_start(const struct machine *machine, struct container *container,
                                const struct machine_launch *launch);

/* Boots one that serves no container, outside any, and leaves it in the empty `file`. */
[[nodiscard]] int machine_save(struct arena *arena, const struct machine *machine, int file);

/* Makes machine_open() lead to another container's VMM. */
[[nodiscard]] int machine_join(const struct container *container, const char *owner_id);
bool machine_is_joined(const struct container *container);

/* Returns a connection to the VMM, which the rest take. */
[[nodiscard]] int machine_open(const struct container *container);

[[nodiscard]] int machine_share(int control, const char *name, int tree, enum vmm_cache cache);

[[nodiscard]] int machine_set_tap(int control, int tap);

/* Returns a stream to a port of the guest. All fail with -EPIPE if the VMM has gone. */
[[nodiscard]] int machine_connect(int control, uint32_t port);

bool machine_is_alive(int control);
