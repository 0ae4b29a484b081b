/* What is in a container's /dev. */
#pragma once

#include "container/rootfs.h"

/* Makes the config's devices, the ones that every container has, and the usual links. */
[[nodiscard]] int devices_create(const struct rootfs *rootfs);

/* Shows the caller's terminal, its standard input, as /dev/console. */
[[nodiscard]] int devices_bind_console(const struct rootfs *rootfs);

/* Returns a tree of the host's /dev/null, checked to be that device. */
[[nodiscard]] int devices_clone_null(void);

bool device_is_null(int fd);
