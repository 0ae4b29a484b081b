/* The config's hooks. */
#pragma once

#include "base/spawn.h"
#include "container/container.h"

/*
 * Runs the hooks of one kind in order, with the state on their standard input. `defaults` has the
 * environment for a hook that sets none, and may be nullptr. A failure ends the list, except that a
 * poststop hook's is only logged.
 */
[[nodiscard]] int hooks_run(const struct container *container, enum oci_hook_kind kind, pid_t pid,
                            const struct command *defaults);
