/*
 * A process that serves a container from outside it, such as its monitor or its pod's VMM. Each has
 * a cgroup beside the container's: the container's limits and its freezer do not reach it, and
 * those of the pod or slice above do. It is on record, and delete removes it.
 */
#pragma once

#include "container/container.h"

struct sibling_options {
	const char *name;                      /* letters; the cgroup is agentbox-NAME-RANDOM */
	const struct oci_resources *resources; /* nullptr for no limits and no device rules */
	uint64_t clone_flags;
	uint32_t grace_ms; /* how long delete lets it end by itself, once the container has */
};

/*
 * As fork, for the steps that container_create() calls once the container's own cgroup exists. The
 * child returns 0 inside the new cgroup, which is none if the container has none.
 */
[[nodiscard]] pid_t sibling_fork(struct container *container, const struct create_options *options,
                                 const struct sibling_options *wanted);

/* Ends them, and removes their cgroups. `undo` is as for cgroup_destroy(). */
[[nodiscard]] int siblings_remove(struct container *container, bool undo);
