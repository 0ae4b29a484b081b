/*
 * The standard streams of a process in the foreground. It is given pipes or a terminal of its own,
 * never the caller's files or terminal, and the runtime copies between the two.
 */
#pragma once

#include <termios.h>

#include "base/pump.h"

#include "container/container.h"

enum {
	RELAY_STREAMS = 3
};

struct relay {
	struct pump streams[RELAY_STREAMS];
	int process_ends[RELAY_STREAMS];
	int terminal, host_terminal;
	struct termios host_settings;
};

void relay_init(struct relay *relay);

/* Blocks the signals that are to be passed on, and returns a signalfd for them. */
[[nodiscard]] int relay_hold_signals(void);

/*
 * Before the process exists. Sets the entries of `options->stdio` that are not set yet, or gives
 * `process` the terminal's size.
 */
[[nodiscard]] int relay_prepare(struct relay *relay, struct oci_process *process,
                                struct process_options *options);

/* Once it exists. Takes the terminal's master side, unless that is negative. */
[[nodiscard]] int relay_begin(struct relay *relay, int terminal);

/* Fills in RELAY_STREAMS entries, and acts on them after a poll. */
void relay_watch(const struct relay *relay, struct pollfd *watched);
void relay_advance(struct relay *relay, const struct pollfd *watched);

void relay_resize(const struct relay *relay);

/* After the process has exited: writes out what it left, and waits for nothing that outlives it. */
void relay_drain(struct relay *relay);

/* Also restores the caller's terminal. */
void relay_close(struct relay *relay);
