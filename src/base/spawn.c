#include "base/spawn.h"

#include <ctype.h>
#include <limits.h>
#include <linux/sched.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/pidfd.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/error.h"
#include "base/fd.h"
#include "base/text.h"

enum {
	MAX_PASSED_FDS = 4,
	OUTPUT_SHOWN = 1024
};

int exit_code_of(int wait_status)
{
	return WIFSIGNALED(wait_status) ? 128 + WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
}

void signals_reset(void)
{
	sigset_t none;

	for (int number = 1; number < NSIG; number++)
		(void)signal(number, SIG_DFL);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, nullptr);
}

pid_t process_clone(uint64_t flags, int cgroup)
{
	struct clone_args args = {
		.flags = cgroup < 0 ? flags : flags | CLONE_INTO_CGROUP,
		.exit_signal = flags & CLONE_PARENT ? 0 : SIGCHLD, /* then it is the caller's own */
		.cgroup = cgroup < 0 ? 0U : (unsigned)cgroup,
	};
	const long pid = syscall(SYS_clone3, &args, sizeof(args));

	return pid < 0 ? fail_errno("create a process") : (pid_t)pid;
}

static int become(const struct command *command, int input, int output, pid_t parent)
{
	static const char *const empty[] = { nullptr };
	int fds[3 + MAX_PASSED_FDS] = { input, output, output };

	if (prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 || getppid() != parent || setpgid(0, 0) < 0)
		return fail_errno("tie %s to its parent", command->path);
	for (size_t i = 0; i < command->fd_count && i < MAX_PASSED_FDS; i++)
		fds[3 + i] = command->fds[i];
	TRY(fd_arrange(fds, 3 + command->fd_count));
	signals_reset();
	if (command->directory && chdir(command->directory) < 0)
		return fail_errno("enter %s", command->directory);
	if (command->before_exec)
		TRY(command->before_exec(command->context));
	execvpe(command->path, (char *const *)command->argv,
	        (char *const *)(command->envp ? command->envp : empty));
	return fail_errno("execute %s", command->path);
}

static int wait_for(pid_t pid, unsigned timeout_s, int *status)
{
	int result = 0;

	if (timeout_s > 0) {
		autoclose int pidfd = pidfd_open(pid, 0);
		const int timeout_ms = timeout_s < INT_MAX / 1000 ? (int)timeout_s * 1000 : -1;

		result = pidfd < 0 ? fail_errno("pidfd_open") : fd_wait(pidfd, POLLIN, timeout_ms);
		if (result == 0)
			result = fail(ETIMEDOUT, "timed out after %u s", timeout_s);
		if (result < 0) {
			kill(-pid, SIGKILL);
			kill(pid, SIGKILL);
		}
	}
	if (TEMP_FAILURE_RETRY(waitpid(pid, status, 0)) < 0)
		return fail_errno("wait");
	return result;
}

int spawn_start(const struct command *command, struct child *out)
{
	/* Files rather than pipes, so that neither side can block the other. */
	autoclose int input =
		fd_in_memory(command->input, command->input ? strlen(command->input) : 0);
	autoclose int output = fd_in_memory(nullptr, 0);
	const pid_t parent = getpid();
	pid_t pid;

	TRY(input);
	TRY(output);
	pid = fork();
	if (pid < 0)
		return fail_errno("fork");
	if (pid == 0) {
		(void)become(command, input, output, parent);
		(void)dprintf(STDERR_FILENO, "%s", error_text());
		_exit(127);
	}
	*out = (struct child){ pid, fd_take(&output), command->timeout_s };
	return 0;
}

/*
 * Returns the program's exit code. Unless that is 0, the end of its output is the error text; else
 * all of it is in `out`, if that is wanted.
 */
static int collect(struct child *child, struct arena *arena, struct buffer *out)
{
	autoclose int output = fd_take(&child->output);
	char shown[OUTPUT_SHOWN];
	ssize_t length;
	off_t size;
	int status;

	TRY(wait_for(child->pid, child->timeout_s, &status));
	if (status == 0 && out)
		lseek(output, 0, SEEK_SET);
	if (status == 0)
		return out ? fd_read_all(arena, output, SIZE_MAX, out) : 0;
	size = lseek(output, 0, SEEK_END);
	length = pread(output, shown, sizeof(shown), size > OUTPUT_SHOWN ? size - OUTPUT_SHOWN : 0);
	while (length > 0 && isspace((unsigned char)shown[length - 1]))
		length--;
	error_set(EIO, "%.*s", length > 0 ? (int)length : 0, shown);
	return exit_code_of(status);
}

static int require_success(int code)
{
	return code > 0 ? fail_within(-EIO, "exit status %d", code) : code;
}

int spawn_finish(struct child *child)
{
	return require_success(collect(child, nullptr, nullptr));
}

int spawn_and_read(struct arena *arena, const struct command *command, struct buffer *out)
{
	struct child child;

	TRY(spawn_start(command, &child));
	return require_success(collect(&child, arena, out));
}

int spawn_and_wait(const struct command *command)
{
	return spawn_and_read(nullptr, command, nullptr);
}

int spawn_helper(const char *const *argv, const int *fds, size_t fd_count)
{
	autofree char *path = xasprintf("%s/%s", PKGLIBEXECDIR, argv[0]);
	const struct command command = {
		.path = path,
		.argv = argv,
		.envp = (const char *const *)environ,
		.fds = fds,
		.fd_count = fd_count,
	};
	struct child child;
	int code;

	TRY(spawn_start(&command, &child));
	code = collect(&child, nullptr, nullptr);
	if (code > 0 && !*error_text())
		return fail(EIO, "%s: exit status %d", path, code);
	return code > 0 ? -EIO : code;
}
