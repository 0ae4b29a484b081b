#include "vm/machine.h"

#include <inttypes.h>
#include <linux/capability.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/pidfd.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/procfs.h"
#include "base/socket.h"
#include "base/spawn.h"
#include "container/credentials.h"
#include "container/sibling.h"
#include "container/status.h"
#include "vmm/probe.h"

#define CONTROL_SOCKET "vmm"

int machine_check(const struct machine *machine)
{
	autoclose int kvm = vmm_probe();

	TRY(kvm);
	if (access(MACHINE_VMM, X_OK) < 0 || access(MACHINE_INIT, R_OK) < 0)
		return fail(ENOTSUP,
		            "this build has no microVMs: they need x86-64 and static linking");
	if (access(machine->kernel, R_OK) < 0)
		return fail(ENOEXEC,
		            "there is no guest kernel at %s: build one with `make guest-kernel`, "
		            "and then run `make install`",
		            machine->kernel);
	return 0;
}

int machine_listen(const struct container *container)
{
	return socket_listen_privately(container->dir, CONTROL_SOCKET, SOCK_SEQPACKET);
}

static const char *const *command_line(struct arena *arena, const struct machine *machine,
                                       const struct oci_process *process, const char *mode)
{
	const char *profile = process->apparmor_profile;
	const struct pair flags[] = {
		{ "--kernel", machine->kernel },
		{ "--init", MACHINE_INIT },
		{ "--cpus", arena_printf(arena, "%u", machine->cpus) },
		{ "--memory", arena_printf(arena, "%" PRIu64, machine->memory) },
		{ "--apparmor", profile && streq(profile, "unconfined") ? nullptr : profile },
		{ "--selinux", process->selinux_label },
	};
	string_list argv = {};

	*LIST_APPEND(arena, argv) = "agentbox-vmm";
	FOREACH_IN_TABLE (flag, flags)
		if (is_set(flag->value))
			*LIST_APPEND(arena, argv) =
				arena_printf(arena, "%s=%s", flag->key, flag->value);
	*LIST_APPEND(arena, argv) = mode;
	return argv.items;
}

int machine_save(struct arena *arena, const struct machine *machine, int file)
{
	autoclose int kvm = vmm_probe();

	TRY(kvm);
	return spawn_helper(command_line(arena, machine, &(struct oci_process){}, "--save"),
	                    (const int[]){ kvm, file }, 2);
}

/*
 * There the VMM sees files' owners as the container would, and has no power over the host's. It
 * takes a second fork to have the namespaces that the jail needs, and execve keeps only ambient
 * capabilities.
 */
static int enter_user_namespace(int users, const struct oci_user *user)
{
	const uint64_t all = (UINT64_C(2) << CAP_SETFCAP) - 1;
	pid_t child;

	TRY(credentials_drop_groups());
	if (setns(users, CLONE_NEWUSER) < 0)
		return fail_errno("enter the container's user namespace");
	TRY(child = process_clone(CLONE_NEWPID | CLONE_NEWNS | CLONE_PARENT, -1));
	if (child > 0)
		_exit(EXIT_SUCCESS);
	return credentials_apply(
		&(struct oci_process){ .user = { .uid = user->uid, .gid = user->gid },
	                               .capabilities = { all, all, all, all, all } },
		false);
}

static int become_vmm(const struct machine *machine, struct container *container,
                      const struct machine_launch *launch, int user_namespace, int *fds)
{
	const struct oci_process *process = container->config->process;
	const bool restores = launch->saved >= 0;
	struct arena *arena = &container->arena;
	const char *const *argv =
		command_line(arena, machine, process, restores ? "--restore" : nullptr);

	if (!container->record.vm_in_pod)
		TRY(cgroup_join_v1(&container->record.cgroup));
	if (process->oom_score_adj.set)
		TRY(procfs_write(container->proc, "self/oom_score_adj",
		                 arena_printf(arena, "%" PRId64, process->oom_score_adj.value)));
	if (user_namespace >= 0)
		TRY(enter_user_namespace(user_namespace, &process->user));
	if (setsid() < 0 || chdir("/") < 0)
		return fail_errno("detach the VMM");
	TRY(fd_arrange(fds, (size_t)VMM_RESTORE_FD + restores));
	signals_reset();
	execve(MACHINE_VMM, (char *const *)argv, (char *const[]){ nullptr });
	return fail_errno("execute " MACHINE_VMM);
}

/* A sandbox's own cgroup has next to no share of the CPU. Either way, delete waits for the VMM. */
static pid_t fork_vmm(struct container *container, const struct machine_launch *launch,
                      uint64_t flags)
{
	struct hierarchy *v2 = cgroup_v2(&container->record.cgroup);
	struct sibling vmm = { "vmm" };
	autoclose int pidfd = -1;
	pid_t pid;

	if (container->record.vm_in_pod)
		return sibling_fork(container, launch->options,
		                    &(struct sibling_options){ vmm.name, launch->limits, flags });
	if (v2)
		TRY(hierarchy_open(v2));
	if ((pid = process_clone(flags, v2 ? v2->fd : -1)) <= 0)
		return pid;
	TRY(pidfd = status_identify(container, pid, &vmm.process));
	*LIST_APPEND(&container->arena, container->record.siblings) = vmm;
	return pid;
}

int machine_start(const struct machine *machine, struct container *container,
                  const struct machine_launch *launch)
{
	const bool has_users = oci_has_namespace(&container->config->os, CLONE_NEWUSER);
	const char *users_path = arena_printf(&container->arena, "%d/ns/user", launch->pid);
	autoclose int users =
		has_users ? openat(container->proc, users_path, O_RDONLY | O_CLOEXEC) : -1;
	autoclose int lifeline = pidfd_open(launch->pid, 0);
	autoclose int kvm = -1;
	const int complaints = launch->complaints;
	pid_t vmm;

	if (lifeline < 0 || (has_users && users < 0))
		return fail_errno("prepare the VMM's descriptors");
	TRY(kvm = vmm_probe());

	/* In the stand-in's PID namespace, the engine's wait would include the VM's teardown. */
	TRY(vmm = fork_vmm(container, launch, has_users ? 0 : CLONE_NEWPID));
	if (vmm == 0) {
		/* Not the host's /dev/null: the VMM can change the mode of whatever it holds. */
		int fds[] = {
			complaints,
			complaints,
			complaints,
			[VMM_KVM_FD] = kvm,
			[VMM_CONTROL_FD] = launch->listener,
			[VMM_LIFELINE_FD] = lifeline,
			[VMM_RESTORE_FD] = launch->saved,
		};

		(void)!become_vmm(machine, container, launch, users, fds);
		(void)dprintf(fcntl(complaints, F_GETFD) > 0 ? complaints : STDERR_FILENO, "%s\n",
		              error_text());
		_exit(EXIT_FAILURE);
	}
	return 0;
}

int machine_join(const struct container *container, const char *owner_id)
{
	autofree char *target = xasprintf("../%s/" CONTROL_SOCKET, owner_id);

	return symlinkat(target, container->dir, CONTROL_SOCKET) < 0
	               ? fail_errno("link to the pod's microVM")
	               : 0;
}

bool machine_is_joined(const struct container *container)
{
	return readlinkat(container->dir, CONTROL_SOCKET, &(char){}, 1) > 0;
}

int machine_open(const struct container *container)
{
	const int control = socket_connect(container->dir, CONTROL_SOCKET, SOCK_SEQPACKET);

	return control < 0 ? fail_within(control, "reach the microVM") : control;
}

static int command(int control, const struct vmm_request *request, int fd)
{
	struct vmm_reply reply;
	autoclose int unwanted = -1;
	int size;

	/* One that turns us away says why and closes, perhaps with our request unread. */
	if ((size = socket_send(control, request, sizeof(*request), fd)) < 0 && size != -EPIPE &&
	    size != -ECONNRESET)
		return size;
	do
		size = socket_receive(control, &reply, sizeof(reply), &unwanted);
	while (size == -ECONNRESET);
	if (size != sizeof(reply))
		return fail(EPIPE, "the VMM has gone");
	reply.text[sizeof(reply.text) - 1] = '\0';
	return reply.error != 0 ? fail(EIO, "the VMM: %s", reply.text) : 0;
}

int machine_share(int control, const char *name, int tree, enum vmm_cache cache)
{
	struct vmm_request request = { VMM_ATTACH, cache };

	(void)snprintf(request.name, sizeof(request.name), "%s", name);
	return command(control, &request, tree);
}

int machine_set_tap(int control, int tap)
{
	return command(control, &(struct vmm_request){ VMM_SET_TAP }, tap);
}

int machine_connect(int control, uint32_t port)
{
	autoclose int ours = -1, theirs = -1;

	TRY(socket_pair(SOCK_STREAM, &ours, &theirs));
	TRY(command(control, &(struct vmm_request){ VMM_CONNECT, .port = port }, theirs));
	return fd_take(&ours);
}

bool machine_is_alive(int control)
{
	return command(control, &(struct vmm_request){ VMM_PING }, -1) != -EPIPE;
}
