/* What a microVM container may ask for, and what the host applies. */
#include "vm/halves.h"

#include <sched.h>
#include <sys/mount.h>

#include "base/error.h"
#include "vm/size.h"

static int refuse(const char *field, const char *what)
{
	return fail(ENOTSUP, "%s: a microVM cannot %s", field, what);
}

/* CRI-O makes a pod's namespaces itself, and has even the sandbox join them. */
static unsigned own_namespaces(const struct oci_linux *os, const struct pod *pod)
{
	return os->new_namespaces | pod->shared_namespaces |
	       (pod->role == POD_SANDBOX ? os->joined_namespaces & CLONE_NEWIPC : 0);
}

static int check_namespaces(const struct oci_linux *os, const struct pod *pod)
{
	const unsigned own = own_namespaces(os, pod);

	if (!(own & CLONE_NEWPID))
		return refuse("linux.namespaces",
		              "share the host's or another container's pid namespace");
	if (!(own & CLONE_NEWIPC))
		return refuse("linux.namespaces",
		              "share the host's or another container's ipc namespace");
	if (!oci_has_namespace(os, CLONE_NEWNET))
		return refuse("linux.namespaces", "share the host's network namespace");
	FOREACH (each, os->namespaces)
		if (!(own & each->type) &&
		    (each->type == CLONE_NEWNS || each->type == CLONE_NEWTIME ||
		     (each->type == CLONE_NEWNET && text_after(each->path, "/proc/"))))
			return fail(ENOTSUP,
			            "linux.namespaces: a microVM cannot share another process's "
			            "%s namespace",
			            name_of(oci_namespace_names, each->type));
	return 0;
}

int halves_check(const struct container *container, const struct create_options *options,
                 const struct pod *pod)
{
	const struct oci_config *config = container->config;
	const struct oci_linux *os = &config->os;

	TRY(check_namespaces(os, pod));
	if (os->devices.count > 0)
		return fail(ENOTSUP, "linux.devices: a microVM cannot have the host's device %s",
		            os->devices.items->path);
	if (os->net_devices.count > 0)
		return refuse("linux.netDevices", "have the host's network devices");
	if (os->seccomp && os->seccomp->notifies)
		return refuse("linux.seccomp.listenerPath", "pass a seccomp listener to the host");
	if (os->rootfs_propagation & MS_SHARED)
		return refuse("linux.rootfsPropagation", "propagate its mounts to the host");
	if (options->process.extra_fds > 0)
		return refuse("--preserve-fds and LISTEN_FDS", "inherit descriptors");
	if (options->notify_socket)
		return refuse("NOTIFY_SOCKET", "reach a socket of the host");
	return 0;
}

static pair_list unified_keys(struct arena *arena, pair_list all, bool in_pod, bool of_guest)
{
	pair_list kept = {};

	FOREACH (entry, all)
		if (of_guest == (in_pod || text_after(entry->key, "memory.") ||
		                 text_after(entry->key, "pids.") ||
		                 text_after(entry->key, "cgroup.")))
			*LIST_APPEND(arena, kept) = *entry;
	return kept;
}

struct oci_resources halves_host_resources(struct arena *arena, const struct oci_resources *all,
                                           bool in_pod)
{
	return (struct oci_resources){
		.memory.reservation = in_pod ? 0 : all->memory.reservation,
		.cpu = in_pod ? (struct oci_cpu){} : all->cpu,
		.block_io = all->block_io,
		.hugepages = all->hugepages,
		.network = all->network,
		.rdma = all->rdma,
		.unified = unified_keys(arena, all->unified, in_pod, false),
	};
}

struct oci_resources halves_guest_resources(struct arena *arena, const struct oci_resources *all,
                                            bool in_pod)
{
	return (struct oci_resources){
		.devices = all->devices,
		.memory = { .limit = all->memory.limit,
		            .kernel = all->memory.kernel,
		            .kernel_tcp = all->memory.kernel_tcp,
		            .check_before_update = all->memory.check_before_update },
		.cpu = in_pod ? all->cpu : (struct oci_cpu){},
		.pids = all->pids,
		.unified = unified_keys(arena, all->unified, in_pod, true),
	};
}

const struct oci_config *halves_host_config(struct arena *arena, const struct oci_config *config,
                                            const struct machine *machine, bool in_pod)
{
	struct oci_config *host = arena_alloc(arena, 1, sizeof(*host));
	struct oci_memory *memory = &host->os.resources.memory;

	*host = *config;
	host->os.sysctl = (pair_list){};
	host->os.resources = halves_host_resources(arena, &config->os.resources, in_pod);
	/*
	 * The guest enforces the limit itself. This one is for a guest that does not, and for the
	 * stand-in to run into. The guest's memory is all in it, so it has no use for swap.
	 */
	if (config->os.resources.memory.limit > 0)
		memory->limit = memory->swap =
			(int64_t)(in_pod ? SIZE_OF_STAND_INS : size_on_host(machine->memory));
	return host;
}
