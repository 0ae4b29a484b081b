/* The VMM confines itself in two stages, both before the guest's first instruction. */
#pragma once

#include "base/macro.h"

/*
 * Leaves an empty root, no_new_privs, and no capabilities but those that the file server needs.
 * Capabilities belong to a thread, so there must be only one.
 */
MUST_USE int jail_enter(void);

/* Limits every thread to the system calls of a running VMM. Any other one ends the process. */
MUST_USE int jail_seal(void);
