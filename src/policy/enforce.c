/* A policy changes the plan before anything is made, and then is the warden of create. */
#include "policy/enforce.h"

#include <sched.h>
#include <sys/stat.h>

#include "container/delete.h"
#include "container/record.h"
#include "container/status.h"
#include "container/warden.h"
#include "gateway/audit.h"
#include "policy/admit.h"
#include "policy/ceilings.h"
#include "policy/guards.h"
#include "policy/join.h"
#include "policy/monitor.h"
#include "policy/stored.h"
#include "policy/trust.h"
#include "vm/network.h"
#include "vm/pod.h"
#include "vm/vm.h"

enum {
	MAX_LOGGED_ARGUMENTS = 32
};

struct enforcement {
	struct warden warden; /* first, so that the steps can find the rest */
	struct policy policy;
	struct create_options options;
	bool is_vm;
	bool operator_has_network; /* so the section is not there by an annotation alone */
	struct pod pod;
	struct join join;
	const struct oci_seccomp *profile;
	struct resolver_files resolver;
	string_list certificates;
	int trust, monitor, inner;
};

static bool has_gateway(const struct enforcement *self)
{
	return self->policy.network && !self->join.found;
}

static int prepare(struct warden *warden, struct container *container)
{
	struct enforcement *self = (struct enforcement *)warden;

	TRY(stored_policy_save(container, &self->policy, self->profile));
	if (has_gateway(self) && trust_is_needed(&self->policy))
		TRY(self->trust = trust_write(container, self->certificates));
	return self->policy.network && self->is_vm
	               ? resolver_write_for_guest(container, &self->resolver)
	               : 0;
}

static int begin(struct warden *warden, struct container *container)
{
	struct enforcement *self = (struct enforcement *)warden;

	if (!has_gateway(self) && self->policy.timeout_ms == 0 && !self->policy.audit)
		return 0;
	return self->monitor =
	               monitor_spawn(container, &self->options, self->trust, &self->resolver);
}

static int take_network(struct warden *warden, struct container *container, enum network_side side,
                        int fd)
{
	struct enforcement *self = (struct enforcement *)warden;
	struct stat info;

	if (side == NETWORK_OUTER && self->join.is_host)
		return 0;
	if (fstat(fd, &info) < 0)
		return fail_errno("examine the network namespace");
	if (side == NETWORK_OUTER) {
		container->record.outer_network = info.st_ino;
		return monitor_tell(self->monitor, MONITOR_OUTER, fd);
	}
	container->record.inner_network = info.st_ino;
	if (self->is_vm && (self->inner = fcntl(fd, F_DUPFD_CLOEXEC, 0)) < 0)
		return fail_errno("keep the network namespace");
	return monitor_tell(self->monitor, MONITOR_INNER, fd);
}

static int finish(struct warden *warden, struct container *container)
{
	const struct enforcement *self = (const struct enforcement *)warden;

	TRY(record_link_networks(container));
	if (self->inner >= 0 && network_connect_to_gateway(container, self->inner) < 0)
		return fail_within(-EIO, "the microVM's network");
	return self->monitor < 0 ? 0 : monitor_tell(self->monitor, MONITOR_INIT, -1);
}

/* What every process gets, the first and each exec. `config` is the container's own. */
static int confine_process(struct arena *arena, const struct policy *policy, bool is_vm,
                           const struct oci_seccomp *profile, struct oci_config *config,
                           struct oci_process *process, struct process_options *options)
{
	oci_seccomp_list profiles = {};

	FOREACH (secret, policy->secrets)
		*LIST_APPEND(arena, process->env) =
			arena_printf(arena, "%s=%s", secret->env, secret->placeholder);
	if (trust_is_needed(policy))
		trust_set_variables(arena, process);
	if (profile)
		*LIST_APPEND(arena, profiles) = *profile;
	if (!is_vm)
		TRY(guards_add(arena, policy, &profiles));
	FOREACH (each, profiles) {
		if (config->os.seccomp)
			*LIST_APPEND(arena, options->more_profiles) = *each;
		else
			config->os.seccomp = each;
	}
	return 0;
}

static struct oci_config *config_to_edit(struct container *container)
{
	struct oci_config *config = arena_alloc(&container->arena, 1, sizeof(*config));

	*config = *container->config;
	container->config = config;
	return config;
}

static int bind_state_file(struct arena *arena, struct oci_config *config, struct container *holder,
                           const char *name, const char *destination)
{
	const char *source;

	TRY(record_absolute_path(holder, name, &source));
	*LIST_APPEND(arena, config->mounts) = oci_mount_locked_bind(source, destination);
	return 0;
}

static int plan_gateway(struct enforcement *self, struct container *container,
                        struct oci_config *config)
{
	struct oci_linux *os = &config->os;
	struct oci_namespace *network = oci_namespace_of(os, CLONE_NEWNET);

	/* It would have that microVM's link, or take the connections meant for that container. */
	if (self->pod.role == POD_MEMBER ||
	    (network && network->path && text_after(network->path, "/proc/") &&
	     !self->join.is_host))
		return fail(EPERM,
		            "linux.namespaces: a container with a network policy cannot join "
		            "the network of one without");
	/*
	 * A stand-in needs a namespace to claim, and nothing connects this one. Without it a
	 * microVM is refused the host's network, which no annotation may change.
	 */
	if (self->is_vm && self->join.is_host && self->operator_has_network) {
		*(network ? network : LIST_APPEND(&container->arena, os->namespaces)) =
			(struct oci_namespace){ CLONE_NEWNET };
		os->joined_namespaces &= ~(unsigned)CLONE_NEWNET;
		os->new_namespaces |= CLONE_NEWNET;
	}
	self->warden.take_network = take_network;
	return trust_is_needed(&self->policy)
	               ? trust_collect(container, &self->policy, &self->certificates)
	               : 0;
}

static int plan_network(struct enforcement *self, struct container *container,
                        struct oci_config *config)
{
	struct arena *arena = &container->arena;

	if (has_gateway(self))
		TRY(plan_gateway(self, container, config));
	self->resolver = resolver_find(container, config);
	if (self->is_vm)
		TRY(bind_state_file(arena, config, container, GUEST_RESOLV_CONF,
		                    "/etc/resolv.conf"));
	if (trust_is_needed(&self->policy))
		TRY(bind_state_file(arena, config, self->join.found ? &self->join.owner : container,
		                    TRUST_DIRECTORY, TRUST_INSIDE));
	return 0;
}

static int plan(struct enforcement *self, struct container *container)
{
	struct arena *arena = &container->arena;
	struct oci_config *config = config_to_edit(container);
	struct policy *policy = &self->policy;

	if (self->is_vm)
		TRY(pod_plan(container, &self->pod));
	container->record.vm_in_pod = self->pod.role != POD_NONE;
	if (self->join.found)
		TRY(join_inherit(arena, &self->join, self->is_vm, policy, config));
	TRY(admit_container(container, policy, self->is_vm,
	                    self->join.found ? &self->join.owner : nullptr));
	TRY(ceilings_apply(arena, &policy->limits, config));
	TRY(policy_load_profile(arena, policy, nullptr, &self->profile));
	if (policy->network)
		TRY(plan_network(self, container, config));
	TRY(confine_process(arena, policy, self->is_vm, self->profile, config, config->process,
	                    &self->options.process));
	container->record.has_policy = true;
	self->options.warden = &self->warden;
	return 0;
}

static bool needs_warden(const struct policy *policy)
{
	return policy->network || policy->seccomp || policy->timeout_ms != 0 || policy->audit ||
	       policy_has_limits(&policy->limits);
}

static int create(struct enforcement *self, struct container *container, struct process_handle *out)
{
	const int asked = vm_is_asked_for(container->config);

	TRY(asked);
	self->is_vm = asked || self->policy.isolation == ISOLATION_VM;
	if (self->policy.templates.set && !self->policy.templates.value)
		self->options.templates = "off";
	self->operator_has_network = self->policy.network;
	TRY(policy_narrow(&container->arena, &self->policy, container->config->annotations));
	TRY(join_find(container, &self->join));
	if (self->join.found || needs_warden(&self->policy))
		TRY(plan(self, container));
	return (self->is_vm ? vm_create : container_create)(container, &self->options, out);
}

int enforce_create(struct container *container, const struct policy *policy,
                   const struct create_options *options, struct process_handle *out)
{
	struct enforcement self = {
		.warden = { .prepare = prepare, .begin = begin, .finish = finish },
		.policy = *policy,
		.options = *options,
		.join = JOIN_INIT,
		.trust = -1,
		.monitor = -1,
		.inner = -1,
	};
	const int result = create(&self, container, out);

	join_close(&self.join);
	fd_close(&self.trust);
	fd_close(&self.monitor);
	fd_close(&self.inner);
	return result;
}

int enforce_start(struct container *container)
{
	if (container_has_monitor(container)) {
		const int status = container->channel < 0 ? status_lock(container) : OCI_CREATED;

		TRY(status);
		if (status == OCI_CREATED && monitor_await_ready(container) < 0)
			return delete_processes_after(container, fail_within(-EIO, "the policy"));
	}
	return (container_is_vm(container) ? vm_start : container_start)(container);
}

/* Before the program runs, so that none runs unrecorded. */
static int audit_exec(struct container *container, const char *path, string_list args)
{
	autojson struct json_writer *line = audit_line(container->id, "exec");
	const int status = container_status(container);
	autoclose int log = -1;

	if (status != OCI_RUNNING && status != OCI_CREATED && status != OCI_PAUSED)
		return 0;
	json_open_array(line, "args");
	for (size_t i = 0; i < args.count && i < MAX_LOGGED_ARGUMENTS; i++)
		audit_put_text(line, nullptr, args.items[i]);
	json_close(line);
	TRY(log = audit_open(path));
	return audit_write(log, line);
}

int enforce_exec(struct container *container, struct oci_process *process,
                 const struct exec_options *options, struct process_handle *out)
{
	const bool is_vm = container_is_vm(container);
	struct arena *arena = &container->arena;
	struct exec_options confined = *options;
	const struct oci_seccomp *profile;
	struct policy policy = {};

	if (container->record.has_policy) {
		TRY(container_load_config(container));
		TRY(stored_policy_load(arena, container, &policy));
		TRY(policy_load_profile(arena, &policy, container, &profile));
		TRY(admit_process(container, &policy, is_vm, process));
		TRY(confine_process(arena, &policy, is_vm, profile, config_to_edit(container),
		                    process, &confined.process));
	}
	if (policy.audit)
		TRY(audit_exec(container, policy.audit, process->args));
	return (is_vm ? vm_exec : container_exec)(container, process, &confined, out);
}

int enforce_update(struct container *container, struct oci_resources *resources,
                   const struct oci_intel_rdt *rdt)
{
	struct policy policy = {};

	if (container->record.has_policy) {
		TRY(container_load_config(container));
		TRY(stored_policy_load(&container->arena, container, &policy));
		TRY(ceilings_apply_to_update(&policy.limits, container->config, resources));
	}
	return (container_is_vm(container) ? vm_update : container_update)(container, resources,
	                                                                   rdt);
}
