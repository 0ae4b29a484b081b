/*
 * Containers under a policy, in either isolation. A caller fills in create_options (config_text
 * will do for a config), calls container_plan(), and then these in place of container_create() and
 * container_start(). container_destroy() and container_delete() remove all that they make.
 *
 * With a network section the workload gets a network namespace of its own, and the gateway dials
 * from the config's. So a caller with no engine to connect a namespace lists none in its config:
 * the gateway then dials from the caller's, and only policy->forwards lead inward.
 */
#pragma once

#include "container/container.h"
#include "policy/policy.h"

/* The config's annotations narrow `policy` further. The zero policy costs nothing. */
[[nodiscard]] int enforce_create(struct container *container, const struct policy *policy,
                                 const struct create_options *options, struct process_handle *out);

[[nodiscard]] int enforce_start(struct container *container);

/* These two read the policy from the container's state. */
[[nodiscard]] int enforce_exec(struct container *container, struct oci_process *process,
                               const struct exec_options *options, struct process_handle *out);
[[nodiscard]] int enforce_update(struct container *container, struct oci_resources *resources,
                                 const struct oci_intel_rdt *rdt);
