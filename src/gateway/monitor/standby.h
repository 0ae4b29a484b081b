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
[[nodiscard]] int standby_start(struct standby *standby, const char *id);

/* Gives it one of the gateway's descriptors, unless `fd` is negative. */
[[nodiscard]] int standby_give(const struct standby *standby, unsigned slot, int fd);

/* It becomes the gateway at once, to make the CA, and answers LINK_READY. */
[[nodiscard]] int standby_run_now(const struct standby *standby);

/* It has all its descriptors. */
[[nodiscard]] int standby_release(const struct standby *standby);

/* Waits for its next message. Its failure, or its end, is an error. */
[[nodiscard]] int standby_hear(const struct standby *standby, struct link_request *out);
