#include "sandbox/session.h"

#include <signal.h>
#include <sys/pidfd.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/spawn.h"

void session_init(struct session *session)
{
	*session = (struct session){ .terminal = TERMINAL_INIT, .signals = -1, .caller = -1 };
	relay_init(&session->relay);
}

void session_close(struct session *session)
{
	terminal_close(&session->terminal);
	relay_drain(&session->relay);
	relay_close(&session->relay);
	fd_close(&session->signals);
	fd_close(&session->caller);
}

int session_prepare(struct session *session, struct oci_process *process,
                    struct process_options *options)
{
	/* There is none if the parent is outside our PID namespace. */
	session->caller = pidfd_open(getppid(), 0);
	TRY(session->signals = relay_hold_signals());
	return relay_prepare(&session->relay, process, options);
}

static int handle_signal(const struct session *session, pid_t init)
{
	const bool init_reports_stops = session->terminal.control >= 0;
	struct signalfd_siginfo info;
	int number, status;

	if (read(session->signals, &info, sizeof(info)) != sizeof(info))
		return fail_errno("receive a signal");
	number = (int)info.ssi_signo;
	if (number == SIGCHLD)
		return waitpid(init, &status, WNOHANG) == init ? exit_code_of(status)
		                                               : SESSION_RUNNING;
	if (number == SIGWINCH) {
		terminal_resize(&session->terminal);
		relay_resize(&session->relay);
	} else if (info.ssi_pid != (uint32_t)getpid() &&
	           !(number == SIGCONT && init_reports_stops)) {
		kill(init, number);
	}
	if (number == SIGTSTP && !init_reports_stops) {
		terminal_suspend(false);
		kill(init, SIGCONT);
	}
	return SESSION_RUNNING;
}

int session_wait(struct session *session, pid_t init, int timeout_ms)
{
	enum {
		TERMINAL = RELAY_STREAMS,
		SIGNALS = TERMINAL + TERMINAL_WATCHED,
		CALLER,
		WATCHED
	};
	const int64_t deadline = monotonic_ms() + timeout_ms;
	int status = SESSION_RUNNING;

	while (status == SESSION_RUNNING) {
		const int left = timeout_ms < 0 ? -1 : (int)(deadline - monotonic_ms());
		struct pollfd watched[WATCHED] = {
			[SIGNALS] = { session->signals, POLLIN },
			[CALLER] = { session->caller, POLLIN },
		};

		if (timeout_ms >= 0 && left <= 0)
			break;
		relay_watch(&session->relay, watched);
		terminal_watch(&session->terminal, watched + TERMINAL);
		if (TEMP_FAILURE_RETRY(poll(watched, WATCHED, left)) < 0)
			return fail_errno("poll");
		relay_advance(&session->relay, watched);
		TRY(terminal_advance(&session->terminal, watched + TERMINAL));
		if (watched[CALLER].revents) {
			kill(init, SIGKILL);
			fd_close(&session->caller);
		}
		if (watched[SIGNALS].revents)
			status = handle_signal(session, init);
	}
	return status;
}
