/*
 * What the host and the guest's init say to each other, over vsock. Each connection to
 * GUEST_PORT begins with one request. The host trusts nothing that comes back: a reply has one
 * size, and carries only a number and a line of text.
 *
 * A connection that began with CREATE or EXEC goes on as that process's session:
 *
 *     host                          guest
 *                              <--  READY, with a port
 *     one connection to that port for each standard stream, led by a byte with its number
 *     START                    -->
 *                              <--  DONE, once the program runs
 *     SIGNAL, RESIZE, TIME     -->
 *                              <--  OOM, and last EXITED
 *
 * Any reply may be FAILED instead. If the host closes a session, its process is killed.
 */
#pragma once

#include <limits.h>
#include <stdint.h>
#include <time.h>

#include "base/error.h"
#include "base/fd.h"

#define GUEST_SHARES "/shares"
#define GUEST_SANDBOX "/sandbox" /* a link into /proc, for a pod's first container */

enum {
	GUEST_PORT = 1,
	GUEST_TIMEOUT_MS = 60 * 1000, /* for which the host waits for an answer */
};

enum guest_operation {
	GUEST_CREATE = 1, /* json: a config; value: enum guest_streams */
	GUEST_EXEC,       /* json: a process; value: the same */
	GUEST_UPDATE,     /* json: resources */
	GUEST_KILL,       /* value: a signal for the first process */
	GUEST_KILL_ALL,   /* value: a signal for every process */
	GUEST_PAUSE,      /* value: 1, or 0 to resume */
	GUEST_LIST,       /* after DONE, a table of processes follows as text */
	GUEST_NETWORK,    /* json: not JSON, but the script of guest/network.h */

	GUEST_START,
	GUEST_SIGNAL, /* value: the signal */
	GUEST_RESIZE, /* value: rows << 16 | columns */
	GUEST_TIME,   /* only `sent` counts */
};

/* Bit n is set if descriptor n is carried. One that is not is /dev/null. */
enum guest_streams {
	GUEST_STREAM_COUNT = 3,
	GUEST_STDERR_TO_STDOUT = 1 << GUEST_STREAM_COUNT,
	GUEST_IN_POD = 2 << GUEST_STREAM_COUNT, /* for CREATE: the machine will have others */
};

struct guest_request {
	enum guest_operation operation;
	uint32_t value;
	const char *id;       /* the container's, for the first request on a connection */
	struct buffer json;   /* both may be empty */
	struct buffer filter; /* the compiled seccomp program */
	struct timespec sent; /* by the host's clock; sending fills it in */
};

enum guest_outcome {
	GUEST_DONE = 1,
	GUEST_FAILED, /* value: an errno */
	GUEST_READY,  /* value: the port for the streams */
	GUEST_OOM,
	GUEST_EXITED, /* value: the exit status, as a shell reports it */
};

struct guest_reply {
	uint32_t outcome, value;
	char text[ERROR_TEXT_SIZE];
};

[[nodiscard]] int guest_request_send(int connection, const struct guest_request *request);

/* Both fail with -EPIPE, and only then, when the other side has gone. */
[[nodiscard]] int guest_request_receive(struct arena *arena, int connection,
                                        struct guest_request *out);
[[nodiscard]] int guest_reply_receive(int connection, int timeout_ms, struct guest_reply *out);

/* For GUEST_FAILED, the text is error_text(). */
[[nodiscard]] int guest_reply_send(int connection, enum guest_outcome outcome, uint32_t value);
