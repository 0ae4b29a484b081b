#include "vm/machine.h"

#include <inttypes.h>
#include <linux/sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/pidfd.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/procfs.h"
#include "base/socket.h"
#include "base/spawn.h"
#include "vmm/probe.h"

#define VMM_PROGRAM PKGLIBEXECDIR "/agentbox-vmm"
#define GUEST_INIT PKGLIBEXECDIR "/guest/init"
#define CONTROL_SOCKET "vmm"

int machine_check(const struct machine *machine)
{
	autoclose int kvm = vmm_probe();

	TRY(kvm);
	if (access(VMM_PROGRAM, X_OK) < 0 || access(GUEST_INIT, R_OK) < 0)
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
                                       const struct oci_process *process)
{
	const char *profile = process->apparmor_profile;
	const struct pair flags[] = {
		{ "--kernel", machine->kernel },
		{ "--init", GUEST_INIT },
		{ "--cpus", arena_printf(arena, "%u", machine->cpus) },
		{ "--memory", arena_printf(arena, "%" PRIu64, machine->memory) },
		{ "--apparmor", profile && streq(profile, "unconfined") ? NULL : profile },
		{ "--selinux", process->selinux_label },
	};
	string_list argv = { 0 };

	*LIST_APPEND(arena, argv) = "agentbox-vmm";
	FOREACH_IN_TABLE (flag, flags)
		if (is_set(flag->value))
			*LIST_APPEND(arena, argv) =
				arena_printf(arena, "%s=%s", flag->key, flag->value);
	return argv.items;
}

static int become_vmm(const struct machine *machine, struct container *container, int *fds,
                      size_t fd_count)
{
	const struct maybe_signed score = container->config->process->oom_score_adj;
	struct arena *arena = &container->arena;
	const char *const *argv = command_line(arena, machine, container->config->process);

	TRY(cgroup_join_v1(&container->record.cgroup));
	if (score.set)
		TRY(procfs_write(container->proc, "self/oom_score_adj",
		                 arena_printf(arena, "%" PRId64, score.value)));
	if (setsid() < 0 || chdir("/") < 0)
		return fail_errno("detach the VMM");
	TRY(fd_arrange(fds, fd_count));
	signals_reset();
	execve(VMM_PROGRAM, (char *const *)argv, (char *const[]){ NULL });
	return fail_errno("execute " VMM_PROGRAM);
}

int machine_start(const struct machine *machine, struct container *container, pid_t pid,
                  int listener, int complaints)
{
	struct hierarchy *v2 = cgroup_v2(&container->record.cgroup);
	autoclose int lifeline = pidfd_open(pid, 0);
	/* Not the host's /dev/null: the VMM can change the owner and mode of whatever it holds. */
	int fds[] = { complaints, complaints,
		      complaints, [VMM_CONTROL_FD] = listener, [VMM_LIFELINE_FD] = lifeline };
	pid_t vmm;

	if (lifeline < 0)
		return fail_errno("prepare the VMM's descriptors");
	if (v2)
		TRY(hierarchy_open(v2));
	/* In the stand-in's PID namespace, an engine would see the exit only after the VM's
	 * teardown. */
	TRY(vmm = process_clone(CLONE_NEWPID, v2 ? v2->fd : -1));
	if (vmm == 0) {
		(void)!become_vmm(machine, container, fds, ARRAY_SIZE(fds));
		(void)dprintf(fcntl(complaints, F_GETFD) > 0 ? complaints : STDERR_FILENO, "%s\n",
		              error_text());
		_exit(EXIT_FAILURE);
	}
	return 0;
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

	if (socket_send(control, request, sizeof(*request), fd) < 0 ||
	    socket_receive(control, &reply, sizeof(reply), &unwanted) != sizeof(reply))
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
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
		return fail_errno("create a socket pair");
	ours = ends[0];
	theirs = ends[1];
	TRY(command(control, &(struct vmm_request){ VMM_CONNECT, .port = port }, theirs));
	return fd_take(&ours);
}

bool machine_is_alive(int control)
{
	/* No share has an empty name, and a refusal is an answer too. */
	return command(control, &(struct vmm_request){ VMM_DETACH }, -1) != -EPIPE;
}
