#include "policy/admit.h"

#include <linux/capability.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/stat.h>

#include "base/beneath.h"
#include "base/error.h"
#include "base/privilege.h"

static bool holds(const struct oci_process *process, int capability)
{
	const struct oci_capabilities *sets = &process->capabilities;

	return (sets->bounding | sets->permitted | sets->inheritable) & UINT64_C(1) << capability;
}

/* For a path whose last parts may not exist yet. */
static const char *resolve(struct arena *arena, const char *path)
{
	autofree char *real = realpath(path, NULL);
	const char *slash = strrchr(path, '/');

	if (real || !slash || slash == path)
		return arena_printf(arena, "%s", real ? real : path);
	return arena_printf(arena, "%s%s",
	                    resolve(arena, arena_strndup(arena, path, (size_t)(slash - path))),
	                    slash);
}

/* `later` is the first mount that could lie over the path. */
static bool is_covered(const struct oci_config *config, const struct oci_mount *later,
                       const char *inside, bool for_writing)
{
	for (; later && later < config->mounts.items + config->mounts.count; later++)
		if (!(later->flags & OCI_MOUNT_REMOUNT) &&
		    path_is_within(inside, later->destination))
			return true;
	FOREACH (path, config->os.masked_paths)
		if (path_is_within(inside, *path))
			return true;
	FOREACH (path, config->os.readonly_paths)
		if (for_writing && path_is_within(inside, *path))
			return true;
	return false;
}

/* Where the host's `path` is when `source` is at `destination`, or NULL. */
static const char *place_of(struct arena *arena, const char *path, const char *source,
                            const char *destination)
{
	return path_is_within(path, source)
	               ? path_clean(arena, arena_printf(arena, "%s/%s", destination,
	                                                path + strlen(source)))
	               : NULL;
}

/* Where the container would find a file of the host, or NULL. */
static const char *find_inside(struct container *container, const char *file, bool for_writing)
{
	const struct oci_config *config = container->config;
	struct arena *arena = &container->arena;
	const char *path = resolve(arena, file);
	const char *inside = place_of(arena, path, container->record.rootfs, "/");

	if (inside && !(for_writing && config->root.readonly) &&
	    !is_covered(config, config->mounts.items, inside, for_writing))
		return inside;
	FOREACH (mount, config->mounts) {
		const uint64_t attributes = mount->attributes.set | mount->recursive_attributes.set;

		if (!(mount->flags & OCI_MOUNT_BIND) || !mount->source ||
		    (for_writing && attributes & MOUNT_ATTR_RDONLY))
			continue;
		inside =
			place_of(arena, path,
		                 resolve(arena, container_path_in_bundle(container, mount->source)),
		                 mount->destination);
		if (inside && !is_covered(config, mount + 1, inside, for_writing))
			return inside;
	}
	return NULL;
}

static int check_out_of_reach(struct container *container, const char *what, const char *file,
                              bool for_writing)
{
	const char *inside = file ? find_inside(container, file, for_writing) : NULL;

	if (inside)
		return fail(EPERM, "mounts: the container could %s %s, %s, as %s",
		            for_writing ? "write" : "read", what, file, inside);
	return 0;
}

int admit_process(struct container *container, const struct policy *policy, bool is_vm,
                  const struct oci_process *process)
{
	/* Each leads to the host's kernel or files, and from there to its network. */
	static const struct name escapes[] = {
		NAMED(CAP_SYS_ADMIN),       NAMED(CAP_SYS_MODULE), NAMED(CAP_SYS_RAWIO),
		NAMED(CAP_SYS_BOOT),        NAMED(CAP_BPF),        NAMED(CAP_PERFMON),
		NAMED(CAP_DAC_READ_SEARCH),
	};
	/* A descriptor of another namespace is all that it takes to put a link there. */
	static const char *const namespaces[] = { "/proc/1", "/run/netns", "/run/docker/netns" };

	if (!policy->network || is_vm || is_rootless() ||
	    oci_has_namespace(&container->config->os, CLONE_NEWUSER))
		return 0;
	FOREACH_IN_TABLE (capability, escapes)
		if (holds(process, (int)capability->value))
			return fail(
				EPERM,
				"process.capabilities: a network policy cannot hold against %s, "
				"except in a microVM or a user namespace",
				capability->name);
	FOREACH_IN_TABLE (path, namespaces)
		if (holds(process, CAP_NET_ADMIN))
			TRY(check_out_of_reach(container, "the host's network namespaces", *path,
			                       false));
	return 0;
}

/* A process outside the policy, in the same PID namespace, could be traced and made to dial. */
static int check_pid_namespace(struct container *container, const struct container *owner)
{
	const struct oci_namespace *joined = oci_namespace_of(&container->config->os, CLONE_NEWPID);
	struct stat named, owners;

	if (joined && !joined->path)
		return 0;
	if (joined && owner && stat(joined->path, &named) == 0 &&
	    stat(arena_printf(&container->arena, "/proc/%d/ns/pid", owner->record.pid), &owners) ==
	            0 &&
	    named.st_ino == owners.st_ino)
		return 0;
	return fail(EPERM, "linux.namespaces: a network policy cannot hold in the PID namespace of "
	                   "the host, or of a container with another network");
}

static int check_network(struct container *container, const struct policy *policy, bool is_vm,
                         const struct container *owner)
{
	const struct oci_linux *os = &container->config->os;
	const struct policy_proxy *proxy = policy->network->proxy;

	if (os->net_devices.count > 0)
		return fail(EPERM,
		            "linux.netDevices: a network policy leaves no way to use a device");
	if (os->joined_namespaces & CLONE_NEWNS)
		return fail(EPERM, "linux.namespaces: a network policy cannot hold in a mount "
		                   "namespace that already exists");
	if (!is_vm) /* its processes are the guest's */
		TRY(check_pid_namespace(container, owner));
	FOREACH (forward, policy->forwards)
		if (is_vm && !forward->inward)
			return fail(ENOTSUP,
			            "a microVM cannot have the host's port %u on its loopback",
			            forward->host_port);
	FOREACH (secret, policy->secrets)
		TRY(check_out_of_reach(container, "a secret", secret->file, false));
	return check_out_of_reach(container, "the proxy's credentials",
	                          proxy ? proxy->credentials_file : NULL, false);
}

int admit_container(struct container *container, const struct policy *policy, bool is_vm,
                    const struct container *network_owner)
{
	TRY(admit_process(container, policy, is_vm, container->config->process));
	if (policy->network)
		TRY(check_network(container, policy, is_vm, network_owner));
	return check_out_of_reach(container, "the audit log", policy->audit, true);
}
