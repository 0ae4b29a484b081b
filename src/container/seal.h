/*
 * A container can make the runtime execute /proc/self/exe, and so get hold of the program's file.
 * Whatever is going to enter one therefore first restarts from an image that it cannot write.
 */
#pragma once

#include "base/macro.h"

/* Returns 0 if the caller already runs from such an image. Otherwise returns only on failure. */
[[nodiscard]] int seal_executable(char *const *argv);
