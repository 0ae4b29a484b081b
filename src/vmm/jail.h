/* The VMM confines itself in two stages, both before the guest's first instruction. */
#pragma once

#include "base/macro.h"

/* The container's. Each may be nullptr. */
struct jail_labels {
	const char *apparmor, *selinux;
};

/* Lets an ordinary user make the jail, for a VMM that has no container to take the right from. */
[[nodiscard]] int jail_gain_privilege(void);

/*
 * Leaves an empty root, the labels, no_new_privs, and no capabilities but those that the file
 * server needs. Labels and capabilities belong to a thread, so there must be only one.
 */
[[nodiscard]] int jail_enter(const struct jail_labels *labels);

/* Limits every thread to the system calls of a running VMM. Any other one ends the process. */
[[nodiscard]] int jail_seal(bool to_save);
