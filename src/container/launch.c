#include "container/launch.h"

#include <linux/sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/pidfd.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/log.h"
#include "base/socket.h"
#include "base/spawn.h"
#include "container/credentials.h"
#include "container/label.h"
#include "container/stand_in.h"
#include "container/status.h"

void launch_close(struct launch *launch)
{
	fd_close(&launch->channel);
	fd_close(&launch->console_socket);
	fd_close(&launch->terminal);
}

/* The spec allows either kind of socket. */
static int connect_to_engine(const char *path, const char *flag)
{
	int fd = socket_connect(AT_FDCWD, path, SOCK_STREAM);

	if (fd == -EPROTOTYPE)
		fd = socket_connect(AT_FDCWD, path, SOCK_SEQPACKET);
	return fd < 0 ? fail_within(fd, "%s", flag) : fd;
}

/*
 * Opening /dev/stdout opens the pipe anew, which takes its owner's rights. Nothing else changes
 * hands: a file or a device is the host's.
 */
static int prepare_stdio(const struct launch *launch)
{
	const struct oci_linux *os = &launch->container->config->os;
	uint32_t owner = launch->process->user.uid;
	const bool known = !oci_has_namespace(os, CLONE_NEWUSER) ||
	                   oci_id_to_host(os->maps.uids, owner, &owner);

	for (int i = 0; i < 3 && !launch->process->terminal; i++) {
		const int fd = launch->options->stdio[i] < 0 ? i : launch->options->stdio[i];
		struct stat info;

		if (fstat(fd, &info) < 0)
			return fail_errno("examine descriptor %d", i);
		if (S_ISDIR(info.st_mode))
			return fail(EISDIR, "descriptor %d is a directory of the host", i);
		if (known && S_ISFIFO(info.st_mode) && info.st_uid != owner &&
		    fchown(fd, owner, (gid_t)-1) < 0)
			log_debug("descriptor %d keeps its owner: %s", i, strerror(errno));
	}
	return 0;
}

int launch_prepare(struct launch *launch, struct container *container, struct oci_process *process,
                   const struct process_options *options)
{
	const struct oci_linux *os = &container->config->os;

	launch->container = container;
	launch->process = process;
	launch->options = options;
	TRY(container_proc(container));
	TRY(label_check(process));
	/* A guest kernel has all of them to give. */
	credentials_fit(&process->capabilities,
	                options->stand_in || oci_has_namespace(os, CLONE_NEWUSER));
	TRY(prepare_stdio(launch));
	if (options->filter)
		launch->filter = *options->filter;
	else if (os->seccomp)
		TRY(filter_compile_cached(&container->arena, container->root, os->seccomp,
		                          &launch->filter));
	FOREACH (profile, options->more_profiles) {
		bpf_program second;

		TRY(filter_compile_cached(&container->arena, container->root, profile, &second));
		TRY(filter_stack(&container->arena, &launch->filter, second));
	}
	if (options->stand_in)
		TRY(options->stand_in->open_channels(options->stand_in, container));
	if (options->console_socket) {
		launch->console_socket =
			connect_to_engine(options->console_socket, "--console-socket");
		TRY(launch->console_socket);
	}
	return 0;
}

/* A child owns nothing that needs putting away, so it reports and dies. */
[[noreturn]] static void die(int channel, int result)
{
	if (channel_send_text(channel, STEP_FAILED, -result, error_text()) < 0)
		(void)dprintf(STDERR_FILENO, "agentbox: %s\n", error_text());
	_exit(result == -ENOENT ? 127 : 126);
}

[[noreturn]] static void be_child(struct launch *launch, const struct launch_steps *steps,
                                  int channel)
{
	int result;

	/* The lock on the container must not outlive the runtime. */
	fd_close(&launch->container->dir);
	log_disable();
	if (steps->go_between) {
		result = steps->go_between(launch, channel);
		if (result == 0)
			result = process_clone(steps->clone_flags | CLONE_PARENT, -1);
		if (result < 0)
			die(channel, result);
		if (result > 0)
			_exit(channel_send(channel, STEP_FORKED, result, -1) < 0);
		close(channel);
	}
	result = steps->process(launch);
	die(launch->channel, result);
}

static int reap(pid_t pid)
{
	int status = 0;

	kill(pid, SIGKILL);
	(void)TEMP_FAILURE_RETRY(waitpid(pid, &status, 0));
	return status;
}

static int ended_early(pid_t *pid)
{
	const int status = reap(*pid);

	*pid = 0;
	if (!WIFSIGNALED(status))
		return fail(ECHILD, "the container's process exited during set-up");
	return fail(ECHILD, "the container's process died of SIG%s during set-up%s",
	            sigabbrev_np(WTERMSIG(status)),
	            WTERMSIG(status) == SIGKILL ? ": is its memory limit too low?" : "");
}

static int serve_go_between(struct launch *launch, const struct launch_steps *steps, int channel,
                            pid_t *pid)
{
	for (;;) {
		automessage struct message message = { .fd = -1 };
		const int step = channel_receive(channel, &message);

		TRY(step);
		if (step == STEP_ENDED)
			return ended_early(pid);
		if (step == STEP_FORKED) {
			launch->pid = message.value;
			return 0;
		}
		TRY(steps->serve(launch, channel, *pid, &message));
	}
}

int launch_fork(struct launch *launch, const struct launch_steps *steps, int cgroup)
{
	autoclose int process_end = -1, our_side = -1, go_between_side = -1;
	int result;
	pid_t pid;

	fd_close(&launch->channel);
	TRY(channel_pair(&launch->channel, &process_end));
	if (steps->go_between)
		TRY(channel_pair(&our_side, &go_between_side));
	pid = process_clone(steps->go_between ? 0 : steps->clone_flags, cgroup);
	TRY(pid);
	if (pid == 0) {
		/* With our ends closed, the child sees it at once if the runtime dies. */
		close(launch->channel);
		fd_close(&our_side);
		launch->channel = process_end;
		be_child(launch, steps, go_between_side);
	}
	if (!steps->go_between) {
		launch->pid = pid;
		return 0;
	}
	fd_close(&go_between_side);
	result = serve_go_between(launch, steps, our_side, &pid);
	if (pid > 0)
		reap(pid);
	return result;
}

static int accept_terminal(struct launch *launch, struct message *message)
{
	autofree char *name = xasprintf("/dev/pts/%d", message->value);

	if (launch->console_socket < 0)
		launch->terminal = fd_take(&message->fd);
	else if (socket_send(launch->console_socket, name, strlen(name), message->fd) < 0)
		return fail_within(-EIO, "--console-socket");
	fd_close(&launch->console_socket);
	return 0;
}

int launch_await_ready(struct launch *launch, const struct launch_steps *steps)
{
	for (;;) {
		automessage struct message message = { .fd = -1 };
		const int step = channel_receive(launch->channel, &message);

		TRY(step);
		if (step == STEP_READY)
			return 0;
		if (step == STEP_ENDED)
			return ended_early(&launch->pid);
		TRY(step == STEP_TERMINAL
		            ? accept_terminal(launch, &message)
		            : steps->serve(launch, launch->channel, launch->pid, &message));
	}
}

int launch_announce(const struct launch *launch, const char *kind)
{
	const struct process_options *options = launch->options;

	if (options->pidfd_socket) {
		autoclose int engine = connect_to_engine(options->pidfd_socket, "--pidfd-socket");
		autoclose int pidfd = pidfd_open(launch->pid, 0);

		TRY(engine);
		if (pidfd < 0)
			return fail_errno("open process %d", launch->pid);
		TRY(socket_send(engine, kind, strlen(kind), pidfd));
	}
	if (options->pid_file) {
		autofree char *digits = xasprintf("%d", launch->pid);

		if (file_publish(AT_FDCWD, options->pid_file, 0644, digits, strlen(digits)) < 0)
			return fail_within(-EIO, "--pid-file");
	}
	return 0;
}

static int forward_listener(const struct container *container, int agent, int listener, pid_t pid,
                            enum oci_status status)
{
	const struct oci_state state = status_as(container, status, container->record.pid);
	const char *metadata = container->config->os.seccomp->listener_metadata;
	autojson struct json_writer *out = json_writer_new(JSON_COMPACT);
	const char *text;

	json_put_string(out, "ociVersion", OCI_VERSION);
	json_open_array(out, "fds");
	json_put_string(out, nullptr, "seccompFd");
	json_close(out);
	json_put_signed(out, "pid", pid);
	if (is_set(metadata))
		json_put_string(out, "metadata", metadata);
	json_open_object(out, "state");
	oci_state_write(out, &state);
	text = json_writer_finish(out);
	return socket_send(agent, text, strlen(text), listener);
}

int launch_release(const struct container *container, int channel, pid_t pid,
                   enum oci_status status)
{
	const struct oci_seccomp *profile =
		container->config ? container->config->os.seccomp : nullptr;
	autoclose int agent = -1;

	if (profile && profile->notifies) {
		agent = connect_to_engine(profile->listener_path, "linux.seccomp.listenerPath");
		TRY(agent);
	}
	TRY(channel_send(channel, STEP_GO, 0, -1));
	for (;;) {
		automessage struct message message = { .fd = -1 };
		const int step = channel_receive(channel, &message);

		if (step != STEP_LISTENER || agent < 0)
			return step > STEP_ENDED ? fail(EPROTO, "unexpected step %d", step) : step;
		if (forward_listener(container, agent, message.fd, pid, status) < 0)
			return fail_within(-EIO, "linux.seccomp.listenerPath");
		fd_close(&agent);
	}
}

void launch_abort(struct launch *launch)
{
	if (launch->pid > 0)
		reap(launch->pid);
	launch->pid = 0;
}
