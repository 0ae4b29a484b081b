/*
 * How the runtime and a process that it is setting up take turns. The process has inherited the
 * whole plan, so a message only says which step has come: each has one size, and is one packet.
 */
#pragma once

#include <stdint.h>

#include "base/error.h"

enum step {
	STEP_ENDED, /* no message: the other side has gone, or has executed its program */

	/* From the runtime. */
	STEP_GO,

	/* From the process. */
	STEP_FAILED,       /* value: an errno; text: the error */
	STEP_FORKED,       /* value: the pid of the process that carries on */
	STEP_NEED_ID_MAPS, /* answered by GO */
	STEP_NEED_SOURCE,  /* value: a mount's index, or -1 for the root; fd: the sender's "/" */
	STEP_NEED_GROUPS,  /* to be put where it cannot put itself; answered by GO */
	STEP_NEED_HOOKS,   /* answered by GO */
	STEP_NETWORK,      /* value: an enum network_side; fd: that namespace */
	STEP_TERMINAL,     /* fd: the master side */
	STEP_READY,        /* answered by GO */
	STEP_LISTENER,     /* fd: seccomp's notification descriptor */
};

struct message {
	int32_t step, value;
	int fd; /* the receiver's to close, or negative */
	char text[ERROR_TEXT_SIZE];
};

void message_close(struct message *message);
#define automessage [[gnu::cleanup(message_close)]]

[[nodiscard]] int channel_pair(int *ours, int *theirs);

/* `fd` is sent along unless it is negative. */
[[nodiscard]] int channel_send(int channel, enum step step, int value, int fd);
[[nodiscard]] int channel_send_text(int channel, enum step step, int value, const char *text);

/* Returns the step. STEP_FAILED becomes the failure that it reports. */
[[nodiscard]] int channel_receive(int channel, struct message *out);

/* Waits for STEP_GO. `out` may be nullptr. */
[[nodiscard]] int channel_await_go(int channel, struct message *out);
