/* Refuses the configs under which a policy would not hold. */
#pragma once

#include "container/container.h"
#include "policy/policy.h"

/* `network_owner` is the container whose network this one joins, or nullptr. */
[[nodiscard]] int admit_container(struct container *container, const struct policy *policy,
                                  bool is_vm, const struct container *network_owner);

/* The part of that which concerns one process, for exec. */
[[nodiscard]] int admit_process(struct container *container, const struct policy *policy,
                                bool is_vm, const struct oci_process *process);
