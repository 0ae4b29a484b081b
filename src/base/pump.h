/* Copies one way between two descriptors, as part of a poll loop or in a thread. */
#pragma once

#include <poll.h>
#include <stddef.h>

enum pump_flags {
	/* Closing one passes the end of the data on, or tells the writer that nobody reads. */
	PUMP_CLOSES_FROM = 1 << 0,
	PUMP_CLOSES_TO = 1 << 1,
	PUMP_TO_TERMINAL = 1 << 2, /* whose end is a character, rather than a close */
};

struct pump {
	int from, to; /* negative when there is nothing (more) to copy */
	unsigned flags;
	char *buffer;
	size_t start, end;
};

#define PUMP_IDLE ((struct pump){ .from = -1, .to = -1 })

struct pollfd pump_watch(const struct pump *pump);

/* `events` is what poll reported for pump_watch(). */
void pump_advance(struct pump *pump, short events);

/* A start routine for pthread_create(), which runs a pump to its end. */
void *pump_thread(void *argument);

/* Writes out what can be read now, and waits for no writer. `from` must not block. */
void pump_drain(struct pump *pump);

void pump_finish(struct pump *pump);
