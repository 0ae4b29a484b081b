/* Intel RDT: cache and memory bandwidth classes, through the resctrl file system. */
#pragma once

#include "container/container.h"

/* Lists in the record the groups that are this container's own. It makes nothing. */
[[nodiscard]] int rdt_plan(struct container *container);

[[nodiscard]] int rdt_create(struct container *container);
[[nodiscard]] int rdt_add_process(struct container *container, pid_t pid);
[[nodiscard]] int rdt_update(struct container *container, const struct oci_intel_rdt *wanted);
[[nodiscard]] int rdt_remove(const struct container *container);
