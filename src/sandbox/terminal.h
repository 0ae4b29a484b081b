/*
 * Joins the caller's terminal to the sandbox's own. The caller's is taken, and made raw, only while
 * the command has a use for it. In a pipeline or in the background the command starts without it,
 * and the kernel stops the command if it reads, which init reports (init.h).
 */
#pragma once

#include <termios.h>

#include "base/pump.h"
#include "container/container.h"

struct terminal {
	char streams[4]; /* as init takes them */
	int control, init_end, master;
	struct pump input, output;
	bool interactive; /* both standard input and output are the terminal */
	bool wanted, taken, is_set_up;
	struct termios saved;
};

enum {
	TERMINAL_WATCHED = 3
};

#define TERMINAL_INIT { "-", -1, -1, -1, PUMP_IDLE, PUMP_IDLE }

/* Sets the entries of `options->stdio` that are terminals. There may be none. */
[[nodiscard]] int terminal_prepare(struct terminal *terminal, struct process_options *options);

/* Fills in TERMINAL_WATCHED entries, and acts on them after a poll. */
void terminal_watch(struct terminal *terminal, struct pollfd *watched);
[[nodiscard]] int terminal_advance(struct terminal *terminal, const struct pollfd *watched);

void terminal_resize(const struct terminal *terminal);

/* Stops this process, or its whole group, as Ctrl-Z would, and returns once it is continued. */
void terminal_suspend(bool whole_group);

/* Writes out what the command has left, and gives the caller's terminal back. */
void terminal_close(struct terminal *terminal);
