/* Intel RDT: cache and memory bandwidth classes, through the resctrl file system. */
#pragma once

#include "container/container.h"

/* Lists in the record the groups that are this container's own. It makes nothing. */
MUST_USE int rdt_plan(struct container *container);

MUST_USE int rdt_create(struct container *container);
MUST_USE int rdt_add_process(struct container *container, pid_t pid);
MUST_USE int rdt_update(struct container *container, const struct oci_intel_rdt *wanted);
MUST_USE int rdt_remove(const struct container *container);
