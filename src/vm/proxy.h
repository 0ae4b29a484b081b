/*
 * The stand-in for a process in the guest. It carries that process's streams, signals and window
 * size, and exits with its status. If it dies, so does the process.
 */
#pragma once

#include <pthread.h>

#include "base/pump.h"
#include "container/stand_in.h"
#include "guest/protocol.h"

/* What it keeps in stand_in.fds. All but the first are for the container's first process only. */
enum {
	PROXY_CONTROL,
	PROXY_COMPLAINTS,
	PROXY_LOG,
	PROXY_NETWORK_CLAIM,
	PROXY_OOM_SCORE
};

struct proxy {
	struct stand_in steps; /* first, so that the steps can find the rest */
	int session;
	int streams[GUEST_STREAM_COUNT];
	struct pump pumps[GUEST_STREAM_COUNT]; /* each is its carrier's alone */
	pthread_t carriers[GUEST_STREAM_COUNT];
	bool terminal;
};

#define PROXY_INIT                                                                                 \
	{                                                                                          \
		.steps = {.run = proxy_run, .fds = { -1, -1, -1, -1, -1 } }                        \
	}
void proxy_close(struct proxy *proxy);

/* Drops all privilege, and has the guest prepare the process, by GUEST_CREATE or GUEST_EXEC. */
[[nodiscard]] int proxy_prepare(struct proxy *proxy, const struct launch *launch,
                                enum guest_operation operation, struct buffer json);

[[nodiscard]] int proxy_run(struct stand_in *self, struct launch *launch);

/* If `result` says that the VM has gone, replaces the error with the VMM's own account. */
int proxy_explain(const struct proxy *proxy, int result);
