#include "sandbox/terminal.h"

#include <signal.h>
#include <sys/ioctl.h>

#include "base/error.h"
#include "base/socket.h"
#include "sandbox/init.h"

/* The first of the caller's streams that is a terminal. */
static int host(const struct terminal *terminal)
{
	return terminal->streams[0] - '0';
}

int terminal_prepare(struct terminal *terminal, struct process_options *options)
{
	int count = 0;

	for (int fd = 0; fd < 3; fd++)
		if (isatty(fd))
			terminal->streams[count++] = (char)('0' + fd);
	if (count == 0)
		return 0;
	TRY(socket_pair(SOCK_SEQPACKET, &terminal->control, &terminal->init_end));
	terminal->wanted = terminal->interactive = text_after(terminal->streams, "01");
	for (const char *digit = terminal->streams; *digit; digit++)
		options->stdio[*digit - '0'] = terminal->init_end;
	return 0;
}

/* A terminal that does not control this process has no background. */
static bool is_in_foreground(const struct terminal *terminal)
{
	const pid_t group = tcgetpgrp(host(terminal));

	return group < 0 || group == getpgrp();
}

void terminal_resize(const struct terminal *terminal)
{
	struct winsize size;

	if (terminal->master >= 0 && ioctl(host(terminal), TIOCGWINSZ, &size) == 0)
		ioctl(terminal->master, TIOCSWINSZ, &size);
}

/* Others write to the caller's terminal during a pipeline, so there it goes on adding the CRs. */
static void copy_settings(const struct terminal *terminal)
{
	struct termios settings;

	if (tcgetattr(host(terminal), &settings) < 0)
		return;
	if (!terminal->interactive)
		settings.c_oflag &= ~(tcflag_t)OPOST;
	tcsetattr(terminal->master, TCSANOW, &settings);
}

static void take(struct terminal *terminal)
{
	struct termios raw;

	/* In the background, this stops us until the user says `fg`. */
	if (terminal->taken || tcdrain(host(terminal)) < 0 ||
	    tcgetattr(host(terminal), &terminal->saved) < 0)
		return;
	/* What was copied in the background may have been the settings of a line editor. */
	if (!terminal->is_set_up)
		copy_settings(terminal);
	raw = terminal->saved;
	cfmakeraw(&raw);
	if (!terminal->interactive)
		raw.c_oflag = terminal->saved.c_oflag;
	terminal->is_set_up = terminal->taken = tcsetattr(host(terminal), TCSANOW, &raw) == 0;
}

static void give_back(struct terminal *terminal)
{
	pump_drain(&terminal->output);
	if (terminal->taken)
		tcsetattr(host(terminal), TCSADRAIN, &terminal->saved);
	terminal->taken = false;
}

void terminal_suspend(bool whole_group)
{
	sigset_t stop;

	sigemptyset(&stop);
	sigaddset(&stop, SIGTSTP);
	kill(whole_group ? 0 : getpid(), SIGTSTP);
	sigprocmask(SIG_UNBLOCK, &stop, nullptr);
	sigprocmask(SIG_BLOCK, &stop, nullptr);
}

static int adopt(struct terminal *terminal, int master)
{
	const char *screen = strpbrk(terminal->streams, "12");

	terminal->master = master;
	terminal->input = (struct pump){ host(terminal), master };
	terminal->output = (struct pump){ master, screen ? *screen - '0' : STDIN_FILENO };
	copy_settings(terminal);
	return fcntl(master, F_SETFL, O_NONBLOCK) < 0 ? fail_errno("set up the terminal") : 0;
}

static int answer_init(struct terminal *terminal)
{
	autoclose int master = -1;
	bool asks;
	char event, order;

	if (socket_receive(terminal->control, &event, 1, &master) <= 0) {
		fd_close(&terminal->control);
		return 0;
	}
	asks = event == SIGTTIN || event == SIGTTOU;
	if (terminal->master < 0) {
		TRY(adopt(terminal, fd_take(&master)));
	} else if (!asks) {
		/* A raw terminal has sent the others in our job no signal. */
		const bool whole_group = terminal->taken;

		give_back(terminal);
		terminal_suspend(whole_group);
	}
	terminal->wanted |= asks;
	if (asks || (terminal->wanted && is_in_foreground(terminal)))
		take(terminal);
	terminal_resize(terminal);
	order = asks || terminal->taken ? INIT_FOREGROUND : INIT_BACKGROUND;
	/* If init has died meanwhile, its exit status tells of that. */
	(void)!socket_send(terminal->control, &order, 1, -1);
	return 0;
}

void terminal_watch(struct terminal *terminal, struct pollfd *watched)
{
	fd_close(&terminal->init_end);
	watched[0] = terminal->taken ? pump_watch(&terminal->input) : (struct pollfd){ -1 };
	watched[1] = pump_watch(&terminal->output);
	watched[2] = (struct pollfd){ terminal->control, POLLIN };
}

int terminal_advance(struct terminal *terminal, const struct pollfd *watched)
{
	pump_advance(&terminal->input, watched[0].revents);
	pump_advance(&terminal->output, watched[1].revents);
	return watched[2].revents ? answer_init(terminal) : 0;
}

void terminal_close(struct terminal *terminal)
{
	give_back(terminal);
	pump_finish(&terminal->input);
	pump_finish(&terminal->output);
	fd_close(&terminal->control);
	fd_close(&terminal->init_end);
	fd_close(&terminal->master);
}
