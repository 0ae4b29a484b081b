/*
 * A pod is one machine. Its sandbox container starts it, and the others attach. Annotations only
 * say where to look: a container gets in if the engine has put it in the sandbox's network
 * namespace, which a tenant cannot ask for.
 */
#pragma once

#include "vm/machine.h"

struct pod {
	enum {
		POD_NONE,
		POD_SANDBOX,
		POD_MEMBER
	} role;
	/* Of a member: whose namespaces it joins, and which (as CLONE_NEW* flags). */
	const char *sandbox_id;
	unsigned shared_namespaces;
};

/* Finds the container's role. A member's record gets the size of the pod's machine. */
[[nodiscard]] int pod_plan(struct container *container, struct pod *out);

/* Both refuse what a machine cannot keep to one of its containers. */
[[nodiscard]] int pod_check_resources(const struct oci_resources *resources);
[[nodiscard]] int pod_check_process(const struct container *container,
                                    const struct oci_process *process);

/* For a sandbox, once it has its cgroup. The limits are those of the pod's, which is above it. */
[[nodiscard]] int pod_size_machine(struct container *container, const struct oci_config *config,
                                   struct machine *machine);
