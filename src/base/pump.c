#include "base/pump.h"

#include <errno.h>
#include <sys/ttydefaults.h>

#include "base/fd.h"

enum {
	BUFFER_SIZE = 64 << 10,
	MAX_DRAINED = 1024 /* reads; more than any pipe holds */
};

void pump_finish(struct pump *pump)
{
	if (pump->flags & PUMP_CLOSES_FROM)
		close(pump->from);
	if (pump->flags & PUMP_CLOSES_TO)
		close(pump->to);
	free(pump->buffer);
	*pump = PUMP_IDLE;
}

/* Returns whether there is now something to write. */
static bool fill(struct pump *pump)
{
	ssize_t got;

	if (!pump->buffer)
		pump->buffer = allocated(malloc(BUFFER_SIZE));
	got = read(pump->from, pump->buffer, BUFFER_SIZE);
	if (got < 0 && (errno == EAGAIN || errno == EINTR))
		return false;
	pump->start = 0;
	pump->end = got > 0 ? (size_t)got : 0;
	if (got > 0)
		return true;
	if (pump->flags & PUMP_TO_TERMINAL)
		(void)!write(pump->to, &(char){ CEOF }, 1);
	pump_finish(pump);
	return false;
}

static void flush(struct pump *pump)
{
	const ssize_t put = write(pump->to, pump->buffer + pump->start, pump->end - pump->start);

	if (put >= 0)
		pump->start += (size_t)put;
	else if (errno != EAGAIN && errno != EINTR)
		pump_finish(pump);
}

struct pollfd pump_watch(const struct pump *pump)
{
	return pump->start < pump->end ? (struct pollfd){ pump->to, POLLOUT }
	                               : (struct pollfd){ pump->from, POLLIN };
}

void pump_advance(struct pump *pump, short events)
{
	if (pump->start == pump->end) {
		if (events && fill(pump))
			flush(pump);
	} else if (events & POLLOUT) {
		flush(pump);
	} else if (events) {
		pump_finish(pump);
	}
}

void *pump_thread(void *argument)
{
	struct pump *const pump = argument;

	while (pump->from >= 0) {
		struct pollfd watched = pump_watch(pump);

		if (poll(&watched, 1, -1) > 0)
			pump_advance(pump, watched.revents);
	}
	return nullptr;
}

void pump_drain(struct pump *pump)
{
	for (int round = 0; pump->from >= 0 && round < MAX_DRAINED; round++) {
		if ((pump->start == pump->end && !fill(pump)) ||
		    fd_write_all(pump->to, pump->buffer + pump->start, pump->end - pump->start) < 0)
			break;
		pump->start = pump->end;
	}
}
