/*
 * The first process of a sandbox. The kernel drops the signals that a PID 1 does not handle, and
 * ignores Ctrl-Z in a process group without a parent in its session. So the command is a child of
 * this program, in a group of its own, as it would be of a shell.
 */
#include "sandbox/init.h"

#include <signal.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/error.h"
#include "base/fd.h"
#include "base/socket.h"
#include "base/spawn.h"
#include "base/text.h"
#include "sandbox/lookups.h"

enum {
	FAILED = 125,
	NOT_EXECUTABLE = 126,
	NOT_FOUND = 127,
	STILL_RUNNING = 256
};

struct job {
	int control, terminal; /* each may be negative */
	pid_t pid;
};

/* Returns an enum init_order. */
static int report(const struct job *job, char event, int fd)
{
	autoclose int unexpected = -1;
	char order = 0;

	if (job->control < 0)
		return INIT_FOREGROUND;
	TRY(socket_send(job->control, &event, 1, fd));
	TRY(socket_receive(job->control, &order, 1, &unexpected));
	return order ? order : fail(EPIPE, "agentbox has gone");
}

/* Returns the first order. In a microVM a terminal is there already, and no socket. */
static int open_terminal(struct job *job, const char *streams)
{
	autoclose int master = -1;

	if (streq(streams, "-")) {
		job->terminal = tcgetpgrp(STDIN_FILENO) > 0 ? STDIN_FILENO : -1;
		return INIT_FOREGROUND;
	}
	job->control = fcntl(*streams - '0', F_DUPFD_CLOEXEC, 3);
	master = open("/dev/ptmx", O_RDWR | O_NOCTTY | O_CLOEXEC);
	if (job->control < 0 || master < 0 || unlockpt(master) < 0 ||
	    (job->terminal = ioctl(master, TIOCGPTPEER, O_RDWR | O_NOCTTY | O_CLOEXEC)) < 0 ||
	    ioctl(job->terminal, TIOCSCTTY, 0) < 0)
		return fail_errno("make a terminal");
	for (; *streams; streams++)
		if (dup2(job->terminal, *streams - '0') < 0)
			return fail_errno("set descriptor %c", *streams);
	return report(job, 0, master);
}

[[noreturn]] static void become(const struct job *job, int order, char *const *command)
{
	sigset_t none;
	int cause;

	setpgid(0, 0);
	if (job->terminal >= 0 && order == INIT_FOREGROUND)
		tcsetpgrp(job->terminal, getpid());
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, nullptr);
	execvp(command[0], command);
	cause = errno;
	(void)dprintf(STDERR_FILENO, "agentbox: %s: %s\n", command[0],
	              cause == ENOENT ? "not found in the sandbox (--read PATH shows it more)"
	                              : strerror(cause));
	_exit(cause == ENOENT ? NOT_FOUND : NOT_EXECUTABLE);
}

/* With vfork, as a copy of even this process would be a twentieth of the time that a run takes. */
static pid_t start(const struct job *job, int order, char *const *command)
{
	/* NOLINTNEXTLINE(*.insecureAPI.vfork,bugprone-unsafe-functions,cert-msc*) */
	const pid_t pid = vfork();

	if (pid == 0)
		become(job, order, command); /* NOLINT(clang-analyzer-unix.Vfork) */
	return pid;
}

static int on_stop(const struct job *job, int number)
{
	int order;

	if (job->terminal < 0)
		return 0;
	if (job->control < 0)
		(void)dprintf(STDERR_FILENO, "agentbox: with --vm, Ctrl-Z cannot stop a command\n");
	TRY(order = report(job, (char)number, -1));
	tcsetpgrp(job->terminal, order == INIT_FOREGROUND ? job->pid : getpid());
	kill(-job->pid, SIGCONT);
	return 0;
}

static int reap(const struct job *job)
{
	int status;

	for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG | WUNTRACED)) > 0;) {
		if (pid == job->pid && !WIFSTOPPED(status))
			return exit_code_of(status);
		if (pid == job->pid)
			TRY(on_stop(job, WSTOPSIG(status)));
	}
	return STILL_RUNNING;
}

/* A terminal would have sent these to the whole group. */
static bool is_for_group(int number)
{
	return number == SIGINT || number == SIGQUIT || number == SIGHUP || number == SIGTSTP ||
	       number == SIGCONT || number == SIGWINCH;
}

static int supervise(const char *streams, char *const *command)
{
	struct job job = { -1, -1 };
	struct lookups lookups;
	int order, status = STILL_RUNNING;
	sigset_t all;

	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, nullptr);
	/* Or the command could trace this process, and take its socket. */
	if (prctl(PR_SET_DUMPABLE, 0) < 0)
		return fail_errno("become non-dumpable");
	/* Cheaper than one more file system. */
	if (mkdir("/dev/shm", 0700) < 0 ? errno != EEXIST : chmod("/dev/shm", 01777) < 0)
		return fail_errno("create /dev/shm");
	TRY(order = open_terminal(&job, streams));
	lookups_listen(&lookups);
	job.pid = start(&job, order, command);
	if (job.pid < 0)
		return fail_errno("fork");
	/* The other end of a pipe is to see it when the command closes its own. */
	if (job.terminal != STDIN_FILENO)
		close(STDIN_FILENO);
	close(STDOUT_FILENO);
	while (status == STILL_RUNNING) {
		const int number = sigwaitinfo(&all, nullptr);

		if (number == SIGCHLD)
			status = reap(&job);
		else if (number == SIGIO)
			lookups_answer(&lookups);
		else if (number > 0)
			kill(is_for_group(number) ? -job.pid : job.pid, number);
	}
	lookups_report(&lookups);
	return status;
}

int main(int argc, char **argv)
{
	const int status = argc < 3 ? fail(EINVAL, "this program is for `agentbox do` to run")
	                            : supervise(argv[1], argv + 2);

	if (status >= 0)
		return status;
	(void)dprintf(STDERR_FILENO, "agentbox: %s\n", error_text());
	return FAILED;
}
