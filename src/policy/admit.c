#include "policy/admit.h"

#include <linux/capability.h>
#include <sched.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/privilege.h"
#include "policy/exposure.h"

static bool holds(const struct oci_process *process, int capability)
{
	const struct oci_capabilities *sets = &process->capabilities;

	return (sets->bounding | sets->permitted | sets->inheritable) & UINT64_C(1) << capability;
}

/* Its inode number, or 0 if it cannot be examined. */
static ino_t namespace_at(const char *path)
{
	struct stat info;

	return stat(path, &info) == 0 ? info.st_ino : 0;
}

static bool leaves_runtime_namespace(const struct oci_linux *os, unsigned type, const char *own)
{
	const struct oci_namespace *wanted = oci_namespace_of(os, type);
	const ino_t joined = wanted && wanted->path ? namespace_at(wanted->path) : 0;

	return wanted && (!wanted->path || (joined != 0 && joined != namespace_at(own)));
}

static int check_files(const struct exposure *exposure, const struct policy *policy)
{
	const struct policy_proxy *proxy = policy->network ? policy->network->proxy : nullptr;
	const unsigned to_secret = EXPOSED_TO_READ | EXPOSED_TO_REDIRECT;

	FOREACH (secret, policy->secrets)
		TRY(exposure_check(exposure, "a secret", secret->file, to_secret));
	if (proxy)
		TRY(exposure_check(exposure, "the proxy's credentials", proxy->credentials_file,
		                   to_secret));
	/* Redirecting an ordinary user's log gains nothing that such a mount has not given. */
	return exposure_check(exposure, "the audit log", policy->audit,
	                      EXPOSED_TO_WRITE | (is_rootless() ? 0 : EXPOSED_TO_REDIRECT));
}

static int check_capabilities(const struct exposure *exposure, const struct policy *policy,
                              const struct oci_process *process)
{
	/* Each leads to the host's kernel, its files or the runtime, and from there to all else. */
	static const struct name escapes[] = {
		NAMED(CAP_SYS_ADMIN),  NAMED(CAP_SYS_MODULE),      NAMED(CAP_SYS_RAWIO),
		NAMED(CAP_SYS_PTRACE), NAMED(CAP_SYS_BOOT),        NAMED(CAP_BPF),
		NAMED(CAP_PERFMON),    NAMED(CAP_DAC_READ_SEARCH),
	};
	/* A descriptor of another namespace is all that it takes to put a link there. */
	static const char *const namespaces[] = { "/proc/1/ns", "/run/netns/*",
		                                  "/run/docker/netns/*" };

	FOREACH_IN_TABLE (capability, escapes)
		if (holds(process, (int)capability->value))
			return fail(EPERM,
			            "process.capabilities: %s cannot hold against %s, except in a "
			            "microVM or a user namespace",
			            policy->network ? "a network policy" : "an audit log",
			            capability->name);
	FOREACH_IN_TABLE (path, namespaces)
		if (policy->network && holds(process, CAP_NET_ADMIN))
			TRY(exposure_check(exposure, "the host's network namespaces", *path,
			                   EXPOSED_TO_READ));
	return 0;
}

int admit_process(struct container *container, const struct policy *policy, bool is_vm,
                  const struct oci_process *process)
{
	struct exposure exposure;

	if (!policy->network && !policy->audit)
		return 0;
	exposure = (struct exposure){ container, is_vm, !is_vm && holds(process, CAP_SYS_ADMIN),
		                      windows_of(container) };
	if (!is_vm && !is_rootless() &&
	    !leaves_runtime_namespace(&container->config->os, CLONE_NEWUSER, "/proc/self/ns/user"))
		TRY(check_capabilities(&exposure, policy, process));
	/* An ordinary user's gateway is in the container's user namespace, so it could be traced.
	 */
	if (!is_vm && is_rootless() && holds(process, CAP_SYS_PTRACE))
		TRY(exposure_check(&exposure, "the host's processes", "/proc/1/mem",
		                   EXPOSED_TO_READ));
	return check_files(&exposure, policy);
}

/* A process outside the policy, in the same PID namespace, could be traced and made to dial. */
static int check_pid_namespace(struct container *container, const struct container *owner)
{
	const struct oci_namespace *joined = oci_namespace_of(&container->config->os, CLONE_NEWPID);

	if (joined && !joined->path)
		return 0;
	if (joined && owner &&
	    namespace_at(joined->path) ==
	            namespace_at(
			    arena_printf(&container->arena, "/proc/%d/ns/pid", owner->record.pid)))
		return 0;
	return fail(EPERM, "linux.namespaces: a network policy cannot hold in the PID namespace of "
	                   "the host, or of a container with another network");
}

static int check_network(struct container *container, const struct policy *policy, bool is_vm,
                         const struct container *owner)
{
	const struct oci_linux *os = &container->config->os;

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
	return 0;
}

int admit_container(struct container *container, const struct policy *policy, bool is_vm,
                    const struct container *network_owner)
{
	if (policy->network)
		TRY(check_network(container, policy, is_vm, network_owner));
	/* There it could stop its monitor. */
	if ((policy->timeout_ms != 0 || policy->audit) &&
	    !leaves_runtime_namespace(&container->config->os, CLONE_NEWPID, "/proc/self/ns/pid"))
		return fail(EPERM, "linux.namespaces: a timeout or an audit log cannot hold in the "
		                   "host's PID namespace");
	return admit_process(container, policy, is_vm, container->config->process);
}
