/* Which network a config names, and the policy that comes with another container's. */
#pragma once

#include "container/container.h"
#include "policy/policy.h"

struct join {
	bool is_host;           /* the config's network namespace is the runtime's own */
	bool found;             /* it is under the policy of a live container */
	struct container owner; /* that container */
	int inner;              /* its inner namespace, held open until this one has joined it */
};

#define JOIN_INIT ((struct join){ .owner = CONTAINER_INIT, .inner = -1 })
void join_close(struct join *join);

[[nodiscard]] int join_find(const struct container *container, struct join *join);

/*
 * Gives `policy` the owner's network and secrets, and fails if it has others. `config` then names
 * the namespace that the owner's workload is in, whichever of the two the engine named.
 */
[[nodiscard]] int join_inherit(struct arena *arena, struct join *join, bool is_vm,
                               struct policy *policy, struct oci_config *config);
