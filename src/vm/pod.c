#include "vm/pod.h"

#include <inttypes.h>
#include <libgen.h>
#include <linux/capability.h>
#include <sched.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/privilege.h"

/* Under containerd's key, or else that of CRI-O and podman. Empty if there is none. */
static const char *cri_annotation(const struct oci_config *config, const char *containerd_key,
                                  const char *crio_key)
{
	const char *value = oci_annotation(config, containerd_key);

	if (!value)
		value = oci_annotation(config, crio_key);
	return value ? value : "";
}

/* The types of namespace that the config joins, and that are the sandbox's. */
static unsigned namespaces_shared_with(struct container *sandbox, const struct oci_linux *os)
{
	static const struct name files[] = {
		{ "net", CLONE_NEWNET }, { "ipc", CLONE_NEWIPC },   { "uts", CLONE_NEWUTS },
		{ "pid", CLONE_NEWPID }, { "user", CLONE_NEWUSER }, { nullptr },
	};
	unsigned shared = 0;

	FOREACH (each, os->namespaces) {
		const char *file = name_of(files, each->type);
		struct stat named, its;

		if (each->path && file && stat(each->path, &named) == 0 &&
		    fstatat(sandbox->proc,
		            arena_printf(&sandbox->arena, "%d/ns/%s", sandbox->record.pid, file),
		            &its, 0) == 0 &&
		    named.st_dev == its.st_dev && named.st_ino == its.st_ino)
			shared |= (unsigned)each->type;
	}
	return shared;
}

int pod_check_resources(const struct oci_resources *resources)
{
	const struct oci_block_io *io = &resources->block_io;

	if (is_set(resources->cpu.cpus) || is_set(resources->cpu.mems) ||
	    io->read_bps.count + io->write_bps.count + io->read_iops.count + io->write_iops.count)
		return fail(ENOTSUP, "linux.resources: one container of a microVM cannot have the "
		                     "host's CPUs, memory nodes or disk limits to itself");
	return 0;
}

int pod_check_process(const struct container *container, const struct oci_process *process)
{
	static const struct name reaching[] = {
		NAMED(CAP_SYS_ADMIN), NAMED(CAP_DAC_READ_SEARCH), NAMED(CAP_SYS_RAWIO),
		NAMED(CAP_BPF),       NAMED(CAP_PERFMON),         { nullptr },
	};

	if (!is_rootless() && !oci_has_namespace(&container->config->os, CLONE_NEWUSER))
		return 0;
	for (const struct name *each = reaching; each->name; each++)
		if ((process->capabilities.bounding | process->capabilities.permitted) >>
		            each->value &
		    1)
			return fail(
				ENOTSUP,
				"process.capabilities: a pod's microVM cannot confine %s to a user "
				"namespace",
				each->name);
	return 0;
}

/* The VMM has the sandbox's labels. Those that an engine gives by default guard only its kernel. */
static int check_labels(const struct oci_process *member, const struct oci_process *sandbox)
{
	static const char *const defaults[] = { "unconfined", "cri-containerd.apparmor.d",
		                                "crio-default", "containers-default" };
	const char *profile = member->apparmor_profile, *label = member->selinux_label;

	FOREACH_IN_TABLE (name, defaults)
		if (profile && text_after(profile, *name))
			profile = nullptr;
	if (is_set(profile) &&
	    !(sandbox->apparmor_profile && streq(profile, sandbox->apparmor_profile)))
		return fail(ENOTSUP,
		            "process.apparmorProfile: a pod's microVM has only its sandbox's");
	if (is_set(label) && !(sandbox->selinux_label && streq(label, sandbox->selinux_label)))
		return fail(ENOTSUP,
		            "process.selinuxLabel: a pod's microVM has only its sandbox's");
	return 0;
}

static int check_fits(const struct oci_config *config, struct container *sandbox, unsigned shared)
{
	const int64_t memory = config->os.resources.memory.limit;

	if (oci_has_namespace(&config->os, CLONE_NEWUSER) && !(shared & CLONE_NEWUSER))
		return fail(ENOTSUP, "linux.namespaces: the containers of a microVM have one user "
		                     "namespace, which is the sandbox's");
	if (memory > 0 && (uint64_t)memory > sandbox->record.vm_memory)
		return fail(ERANGE,
		            "linux.resources.memory.limit: the pod's microVM has only %" PRIu64
		            " bytes: give the pod itself a limit",
		            sandbox->record.vm_memory);
	if (config->vm &&
	    (config->vm->kernel.path || config->vm->hardware.vcpus || config->vm->hardware.memory))
		return fail(ENOTSUP, "vm: only a pod's sandbox can choose its machine");
	TRY(pod_check_resources(&config->os.resources));
	TRY(container_load_config(sandbox));
	return check_labels(config->process, sandbox->config->process);
}

static int find_sandbox(struct container *container, const char *id, struct pod *out)
{
	const char *root = dirname(arena_printf(&container->arena, "%s", container->directory));
	const struct oci_linux *os = &container->config->os;
	autocontainer struct container sandbox = CONTAINER_INIT;
	const int opened = container_open(&sandbox, root, id);
	unsigned shared;

	if (opened == -ENOENT)
		return fail(EINVAL,
		            "the pod has no sandbox container %s to hold its microVM: give the pod "
		            "one (CRI-O: drop_infra_ctr = false), with the same runtime",
		            id);
	TRY(opened);
	if (sandbox.record.vm_cpus > 0 && !sandbox.record.vm_in_pod)
		return fail(ENOTSUP,
		            "the pod's first container %s has a microVM to itself, as the engine "
		            "did not mark it as a sandbox",
		            id);
	if (!sandbox.record.vm_in_pod || container_status(&sandbox) != OCI_RUNNING)
		return fail(EINVAL, "the pod's sandbox container %s is not a running microVM", id);
	TRY(container_proc(&sandbox));
	shared = namespaces_shared_with(&sandbox, os);
	if (!(shared & CLONE_NEWNET))
		return fail(EPERM,
		            "linux.namespaces: the network namespace is not that of the pod's "
		            "sandbox container %s",
		            id);
	TRY(check_fits(container->config, &sandbox, shared));
	container->record.vm_cpus = sandbox.record.vm_cpus;
	container->record.vm_memory = sandbox.record.vm_memory;
	container->record.vm_is_clone = sandbox.record.vm_is_clone;
	*out = (struct pod){ POD_MEMBER, id, shared };
	return 0;
}

int pod_plan(struct container *container, struct pod *out)
{
	const struct oci_config *config = container->config;
	const char *type = cri_annotation(config, "io.kubernetes.cri.container-type",
	                                  "io.kubernetes.cri-o.ContainerType");
	const char *id = cri_annotation(config, "io.kubernetes.cri.sandbox-id",
	                                "io.kubernetes.cri-o.SandboxID");

	*out = (struct pod){ streq(type, "sandbox") ? POD_SANDBOX : POD_NONE };
	/* One with a network of its own needs nothing of the pod, and gets its own machine. */
	if (streq(type, "container") && *id && (config->os.joined_namespaces & CLONE_NEWNET))
		return find_sandbox(container, id, out);
	return 0;
}
