/* `readonlyPaths` and `maskedPaths`. A path that the container does not have needs neither. */
#pragma once

#include "container/rootfs.h"

[[nodiscard]] int masks_apply(const struct rootfs *rootfs);
