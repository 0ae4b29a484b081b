#include "cli/foreground.h"

#include <signal.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include "base/error.h"
#include "base/log.h"
#include "base/spawn.h"
#include "container/notify.h"

enum {
	STILL_RUNNING = 256
};

void foreground_init(struct foreground *foreground)
{
	relay_init(&foreground->relay);
	foreground->signals = foreground->notify = -1;
}

void foreground_close(struct foreground *foreground)
{
	relay_close(&foreground->relay);
	fd_close(&foreground->signals);
	fd_close(&foreground->notify);
}

int foreground_prepare(struct foreground *foreground, struct oci_process *process,
                       struct process_options *options)
{
	TRY(foreground->signals = relay_hold_signals());
	return relay_prepare(&foreground->relay, process, options);
}

/* Orphans are reaped too, if the caller is their subreaper. */
static int reap(pid_t pid)
{
	int status;

	for (pid_t ended; (ended = waitpid(-1, &status, WNOHANG)) > 0;)
		if (ended == pid)
			return exit_code_of(status);
	return STILL_RUNNING;
}

static int handle_signal(const struct foreground *foreground, pid_t pid)
{
	struct signalfd_siginfo info;

	if (read(foreground->signals, &info, sizeof(info)) != sizeof(info))
		return fail_errno("receive a signal");
	if (info.ssi_signo == SIGCHLD)
		return reap(pid);
	if (info.ssi_signo == SIGWINCH && foreground->relay.terminal >= 0)
		relay_resize(&foreground->relay);
	else if (info.ssi_pid != (uint32_t)getpid()) /* not the SIGPIPE of our own write */
		kill(pid, (int)info.ssi_signo);
	return STILL_RUNNING;
}

int foreground_wait(struct foreground *foreground, const struct container *container, pid_t pid)
{
	enum {
		SIGNALS = RELAY_STREAMS,
		NOTIFY,
		WATCHED
	};
	int status = STILL_RUNNING;

	while (status == STILL_RUNNING) {
		struct pollfd watched[WATCHED] = {
			[SIGNALS] = { foreground->signals, POLLIN },
			[NOTIFY] = { foreground->notify, POLLIN },
		};

		relay_watch(&foreground->relay, watched);
		if (TEMP_FAILURE_RETRY(poll(watched, WATCHED, -1)) < 0)
			return fail_errno("poll");
		relay_advance(&foreground->relay, watched);
		if (watched[NOTIFY].revents &&
		    notify_relay(container, foreground->notify, getpid()) < 0)
			log_warning("%s", error_text());
		if (watched[SIGNALS].revents)
			status = handle_signal(foreground, pid);
	}
	relay_drain(&foreground->relay);
	return status;
}
