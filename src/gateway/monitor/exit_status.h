/* How a process ended, for one that is not its parent. */
#pragma once

#include "container/container.h"

/*
 * The status of a container's init as a shell reports it, or a negative number. Before Linux 6.15
 * the kernel forgets it as soon as the parent has waited.
 */
int exit_status_find(struct container *container);
