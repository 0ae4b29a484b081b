#include "container/relay.h"

#include <signal.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <sys/stat.h>

#include "base/error.h"
#include "container/devices.h"

void relay_init(struct relay *relay)
{
	*relay = (struct relay){ .process_ends = { -1, -1, -1 },
		                 .terminal = -1,
		                 .host_terminal = -1 };
	FOREACH_IN_TABLE (stream, relay->streams)
		*stream = PUMP_IDLE;
}

int relay_hold_signals(void)
{
	sigset_t held;
	int fd;

	/* These two are about our own use of the terminal. */
	sigfillset(&held);
	sigdelset(&held, SIGTTIN);
	sigdelset(&held, SIGTTOU);
	sigprocmask(SIG_BLOCK, &held, nullptr);
	fd = signalfd(-1, &held, SFD_CLOEXEC);
	return fd < 0 ? fail_errno("receive signals") : fd;
}

static int add_pipe(struct relay *relay, int fd)
{
	const bool is_input = fd == STDIN_FILENO;
	int ends[2];

	if (pipe2(ends, O_CLOEXEC) < 0)
		return fail_errno("create a pipe");
	relay->streams[fd] = is_input ? (struct pump){ fd, ends[1], PUMP_CLOSES_TO }
	                              : (struct pump){ ends[0], fd, PUMP_CLOSES_FROM };
	relay->process_ends[fd] = ends[!is_input];
	return fcntl(ends[is_input], F_SETFL, O_NONBLOCK) < 0 ? fail_errno("set up a pipe") : 0;
}

static int prepare_pipes(struct relay *relay, struct process_options *options)
{
	struct stat info[RELAY_STREAMS];

	for (int fd = 0; fd < RELAY_STREAMS; fd++) {
		if (fstat(fd, &info[fd]) < 0)
			return fail_errno("examine descriptor %d", fd);
		if (options->stdio[fd] >= 0)
			continue;
		/* These lead to nothing on the host but their other end. */
		if (S_ISSOCK(info[fd].st_mode) || device_is_null(fd) || fd_is_anonymous_pipe(fd))
			continue;
		/* One pipe for both keeps their order. */
		if (fd == STDERR_FILENO && info[1].st_dev == info[2].st_dev &&
		    info[1].st_ino == info[2].st_ino) {
			options->stdio[fd] = options->stdio[STDOUT_FILENO];
			continue;
		}
		TRY(add_pipe(relay, fd));
		options->stdio[fd] = relay->process_ends[fd];
	}
	return 0;
}

static bool host_size(struct winsize *size)
{
	for (int fd = 0; fd < RELAY_STREAMS; fd++)
		if (ioctl(fd, TIOCGWINSZ, size) == 0)
			return size->ws_row > 0;
	return false;
}

int relay_prepare(struct relay *relay, struct oci_process *process, struct process_options *options)
{
	struct winsize size;

	if (!process->terminal)
		return prepare_pipes(relay, options);
	if (host_size(&size))
		process->console_size = (struct oci_console_size){ size.ws_row, size.ws_col };
	return 0;
}

int relay_begin(struct relay *relay, int terminal)
{
	struct termios raw;

	FOREACH_IN_TABLE (end, relay->process_ends)
		fd_close(end);
	if (terminal < 0)
		return 0;
	relay->terminal = terminal;
	relay->streams[STDIN_FILENO] = (struct pump){ STDIN_FILENO, terminal, PUMP_TO_TERMINAL };
	relay->streams[STDOUT_FILENO] = (struct pump){ terminal, STDOUT_FILENO };
	if (fcntl(terminal, F_SETFL, O_NONBLOCK) < 0)
		return fail_errno("set up the terminal");
	if (tcgetattr(STDIN_FILENO, &relay->host_settings) < 0)
		return 0;
	/* The container's terminal does the editing and makes the signals. */
	raw = relay->host_settings;
	cfmakeraw(&raw);
	relay->host_terminal = STDIN_FILENO;
	return tcsetattr(STDIN_FILENO, TCSANOW, &raw) < 0 ? fail_errno("set up your terminal") : 0;
}

void relay_resize(const struct relay *relay)
{
	struct winsize size;

	if (relay->terminal >= 0 && host_size(&size))
		ioctl(relay->terminal, TIOCSWINSZ, &size);
}

void relay_watch(const struct relay *relay, struct pollfd *watched)
{
	FOREACH_IN_TABLE (stream, relay->streams)
		*watched++ = pump_watch(stream);
}

void relay_advance(struct relay *relay, const struct pollfd *watched)
{
	FOREACH_IN_TABLE (stream, relay->streams)
		pump_advance(stream, (watched++)->revents);
}

void relay_drain(struct relay *relay)
{
	pump_drain(&relay->streams[STDOUT_FILENO]);
	pump_drain(&relay->streams[STDERR_FILENO]);
}

void relay_close(struct relay *relay)
{
	if (relay->host_terminal >= 0)
		tcsetattr(fd_take(&relay->host_terminal), TCSADRAIN, &relay->host_settings);
	FOREACH_IN_TABLE (stream, relay->streams)
		pump_finish(stream);
	FOREACH_IN_TABLE (end, relay->process_ends)
		fd_close(end);
	fd_close(&relay->terminal);
}
