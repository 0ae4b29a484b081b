/* A process's own pseudo-terminal. */
#pragma once

#include "container/launch.h"

/*
 * Opens a terminal in the devpts of the container whose root is `root`, makes it the caller's
 * controlling terminal and standard streams, and sends the master side to the runtime.
 */
[[nodiscard]] int terminal_create(const struct launch *launch, int root);
