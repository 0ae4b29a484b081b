/* What a microVM container may ask for, how large its machine is, and what the host applies. */
#include "vm/halves.h"

#include <sched.h>
#include <sys/mount.h>
#include <sys/param.h>
#include <sys/sysinfo.h>

#include "base/error.h"

#define MIB (UINT64_C(1) << 20)
#define DEFAULT_MEMORY (1024 * MIB)
#define GUEST_OVERHEAD (64 * MIB)  /* the guest's kernel and init, besides its page tables */
#define HOST_OVERHEAD (32 * MIB)   /* the VMM and the stand-ins, besides KVM's page tables */
#define MAX_NODE_MEMORY (96 * MIB) /* the file server's record of the inodes in the guest */

enum {
	DEFAULT_CPUS = 2,
	PAGE_TABLE_SHARE = 32,
	NODE_SHARE = 5, /* an inode costs the guest more than five times what it costs the VMM */
	KVM_MAJOR = 10,
	KVM_MINOR = 232
};

static int refuse(const char *field, const char *what)
{
	return fail(ENOTSUP, "%s: a microVM cannot %s", field, what);
}

static int check_namespaces(const struct oci_linux *os)
{
	if (!(os->new_namespaces & CLONE_NEWPID))
		return refuse("linux.namespaces",
		              "share the host's or another container's pid namespace");
	if (!(os->new_namespaces & CLONE_NEWIPC))
		return refuse("linux.namespaces",
		              "share the host's or another container's ipc namespace");
	if (!oci_has_namespace(os, CLONE_NEWNET))
		return refuse("linux.namespaces", "share the host's network namespace");
	if (oci_has_namespace(os, CLONE_NEWUSER))
		return refuse("linux.namespaces", "have a user namespace");
	FOREACH (each, os->namespaces)
		if (each->path &&
		    (each->type == CLONE_NEWNS || each->type == CLONE_NEWTIME ||
		     (each->type == CLONE_NEWNET && text_after(each->path, "/proc/"))))
			return fail(ENOTSUP,
			            "linux.namespaces: a microVM cannot share another process's "
			            "%s namespace",
			            name_of(oci_namespace_names, each->type));
	return 0;
}

int halves_check(const struct container *container, const struct create_options *options)
{
	const struct oci_config *config = container->config;
	const struct oci_linux *os = &config->os;

	TRY(check_namespaces(os));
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

static uint32_t count_cpus(const char *list)
{
	cpu_set_t cpus = { 0 };

	return parse_bit_list(list, cpus.__bits, CPU_SETSIZE) < 0 ? 0 : (uint32_t)CPU_COUNT(&cpus);
}

static uint32_t lesser(uint32_t a, uint64_t b)
{
	return b != 0 && (a == 0 || b < a) ? (uint32_t)(b < UINT32_MAX ? b : UINT32_MAX) : a;
}

uint32_t halves_cpus_for(const struct oci_cpu *cpu)
{
	const uint64_t period = cpu->period ? cpu->period : 100000;
	uint32_t cpus = is_set(cpu->cpus) ? count_cpus(cpu->cpus) : 0;

	if (cpu->quota > 0)
		cpus = lesser(cpus, ((uint64_t)cpu->quota - 1) / period + 1);
	return cpus == 0 ? 0 : lesser(lesser(cpus, (uint64_t)get_nprocs()), VMM_MAX_CPUS);
}

int halves_size_machine(struct container *container, struct machine *out, uint64_t *usable)
{
	const struct oci_resources *resources = &container->config->os.resources;
	const struct oci_vm none = { 0 },
			    *vm = container->config->vm ? container->config->vm : &none;

	out->kernel = vm->kernel.path ? vm->kernel.path : PKGLIBEXECDIR "/guest/vmlinux";
	out->cpus = vm->hardware.vcpus ? vm->hardware.vcpus : halves_cpus_for(&resources->cpu);
	if (out->cpus == 0)
		out->cpus = lesser(DEFAULT_CPUS, (uint64_t)get_nprocs());
	*usable = resources->memory.limit > 0 ? (uint64_t)resources->memory.limit : DEFAULT_MEMORY;
	out->memory = *usable + *usable / PAGE_TABLE_SHARE + GUEST_OVERHEAD;
	if (vm->hardware.memory)
		*usable = out->memory = vm->hardware.memory;
	if (out->cpus > VMM_MAX_CPUS)
		return fail(EINVAL, "vm.hwConfig.vcpus: is above the limit of %d", VMM_MAX_CPUS);
	if (out->memory > VMM_MAX_MEMORY)
		return fail(EINVAL, "%s: is more than a microVM can have",
		            vm->hardware.memory ? "vm.hwConfig.memory"
		                                : "linux.resources.memory.limit");
	if (out->memory < VMM_MIN_MEMORY)
		return fail(EINVAL, "vm.hwConfig.memory: is below the least, %d bytes",
		            VMM_MIN_MEMORY);
	return 0;
}

static pair_list unified_keys(struct arena *arena, pair_list all, bool of_guest)
{
	pair_list kept = { 0 };

	FOREACH (entry, all)
		if (of_guest ==
		    (text_after(entry->key, "memory.") || text_after(entry->key, "pids.") ||
		     text_after(entry->key, "cgroup.")))
			*LIST_APPEND(arena, kept) = *entry;
	return kept;
}

struct oci_resources halves_host_resources(struct arena *arena, const struct oci_resources *all)
{
	return (struct oci_resources){
		.memory.reservation = all->memory.reservation,
		.cpu = all->cpu,
		.block_io = all->block_io,
		.hugepages = all->hugepages,
		.network = all->network,
		.rdma = all->rdma,
		.unified = unified_keys(arena, all->unified, false),
	};
}

struct oci_resources halves_guest_resources(struct arena *arena, const struct oci_resources *all)
{
	return (struct oci_resources){
		.devices = all->devices,
		.memory = { .limit = all->memory.limit,
		            .kernel = all->memory.kernel,
		            .kernel_tcp = all->memory.kernel_tcp,
		            .check_before_update = all->memory.check_before_update },
		.pids = all->pids,
		.unified = unified_keys(arena, all->unified, true),
	};
}

const struct oci_config *halves_host_config(struct arena *arena, const struct oci_config *config,
                                            const struct machine *machine)
{
	const struct oci_memory *asked = &config->os.resources.memory;
	struct oci_config *host = arena_alloc(arena, 1, sizeof(*host));
	struct oci_resources *resources = &host->os.resources;

	*host = *config;
	host->os.sysctl = (pair_list){ 0 };
	*resources = halves_host_resources(arena, &config->os.resources);
	*LIST_APPEND(arena, resources->devices) = (struct oci_device_rule){
		.allow = true,
		.type = "c",
		.major = { KVM_MAJOR, true },
		.minor = { KVM_MINOR, true },
		.access = OCI_DEVICE_READ | OCI_DEVICE_WRITE,
	};
	/* The guest enforces the limit itself. This one is for a guest that does not. */
	if (asked->limit > 0) {
		const uint64_t most = machine->memory + machine->memory / 128 + HOST_OVERHEAD +
		                      MIN(machine->memory / NODE_SHARE, MAX_NODE_MEMORY);

		resources->memory.limit = (int64_t)most;
		/* The guest's memory is all in the limit, so it has no use for swap beyond it. */
		resources->memory.swap = (int64_t)most;
	}
	return host;
}
