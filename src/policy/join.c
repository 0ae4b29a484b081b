#include "policy/join.h"

#include <sched.h>
#include <sys/stat.h>

#include "base/error.h"
#include "container/record.h"
#include "container/status.h"
#include "policy/stored.h"
#include "vm/vm.h"

void join_close(struct join *join)
{
	container_close(&join->owner);
	fd_close(&join->inner);
}

int join_find(const struct container *container, struct join *join)
{
	const struct oci_namespace *network =
		oci_namespace_of(&container->config->os, CLONE_NEWNET);
	struct stat named, own;
	int result;

	join->is_host = !network;
	/* A path that cannot be examined fails when it is joined. */
	if (!network || !network->path || stat(network->path, &named) < 0)
		return 0;
	if (stat("/proc/self/ns/net", &own) < 0)
		return fail_errno("examine the runtime's network namespace");
	join->is_host = named.st_ino == own.st_ino;
	if (join->is_host)
		return 0;
	TRY(result = record_open_by_network(container, named.st_ino, &join->owner));
	if (result)
		TRY(result = status_find_init(&join->owner));
	join->found = result;
	return 0;
}

static const char *network_text(struct arena *arena, const struct policy *policy, bool narrowed)
{
	struct policy part = { .network = policy->network, .secrets = policy->secrets };

	if (narrowed) {
		part.narrowed = policy->narrowed;
		part.narrowed_to = policy->narrowed_to;
	}
	return policy_encode(arena, &part).data;
}

static int name_inner_namespace(struct arena *arena, struct join *join, struct oci_config *config)
{
	const struct record *owner = &join->owner.record;
	struct stat info;

	join->inner =
		open(arena_printf(arena, "/proc/%d/ns/net", owner->pid), O_RDONLY | O_CLOEXEC);
	if (join->inner < 0 || fstat(join->inner, &info) < 0)
		return fail_errno("open its namespace");
	if (info.st_ino != owner->inner_network)
		return fail(EBUSY, "its first process has left it");
	oci_namespace_of(&config->os, CLONE_NEWNET)->path =
		arena_printf(arena, "/proc/self/fd/%d", join->inner);
	return 0;
}

static int inherit(struct arena *arena, struct join *join, bool is_vm, struct policy *policy,
                   struct oci_config *config)
{
	struct policy owners = {};

	if (status_awaits_start(&join->owner))
		return fail(EBUSY, "it has a network policy, and has not started");
	if (is_vm != container_is_vm(&join->owner))
		return fail(EPERM,
		            "it has a network policy, and only one of the two is in a microVM");
	TRY(stored_policy_load(arena, &join->owner, &owners));
	if (policy->network && !streq(network_text(arena, policy, policy->narrowed),
	                              network_text(arena, &owners, policy->narrowed)))
		return fail(EPERM, "it has another network policy");
	policy->network = owners.network;
	policy->secrets = owners.secrets;
	policy->narrowed = owners.narrowed;
	policy->narrowed_to = owners.narrowed_to;
	return is_vm ? 0 : name_inner_namespace(arena, join, config);
}

int join_inherit(struct arena *arena, struct join *join, bool is_vm, struct policy *policy,
                 struct oci_config *config)
{
	const int result = inherit(arena, join, is_vm, policy, config);

	return result < 0 ? fail_within(result, "linux.namespaces: cannot join the network of %s",
	                                join->owner.id)
	                  : 0;
}
