/*
 * The monitor's one child. It kills the container if the monitor dies, and turns into the gateway
 * when the first packet arrives, so a sandbox that uses no network never loads those libraries.
 */
#pragma once

#include <sys/types.h>

#include "gateway/link.h"

struct standby {
	pid_t pid;
	int link;
};

/* The child stays in the caller's present namespaces. */
MUST_USE int standby_start(struct standby *standby, const char *id);

/* Gives it one of the gateway's descriptors, unless `fd` is negative. */
MUST_USE int standby_give(const struct standby *standby, unsigned slot, int fd);

/* It becomes the gateway at once, to make the CA, and answers LINK_READY. */
MUST_USE int standby_run_now(const struct standby *standby);

/* It has all its descriptors. */
MUST_USE int standby_release(const struct standby *standby);

/* Waits for its next message. Its failure, or its end, is an error. */
MUST_USE int standby_hear(const struct standby *standby, struct link_request *out);
