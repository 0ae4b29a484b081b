/* Staying with a sandbox until it ends: its streams, its terminal, and the caller's signals. */
#pragma once

#include "container/relay.h"
#include "sandbox/terminal.h"

struct session {
	struct relay relay;
	struct terminal terminal;
	int signals;
	int caller; /* a pidfd of the parent process, or -1 */
};

enum {
	SESSION_RUNNING = 256
};

void session_init(struct session *session);
void session_close(struct session *session);
#define autosession [[gnu::cleanup(session_close)]]

/* Before the container is made. From here on signals are held, to be passed on to its init. */
[[nodiscard]] int session_prepare(struct session *session, struct oci_process *process,
                                  struct process_options *options);

/*
 * Returns the exit status of `init` as a shell would report it, or SESSION_RUNNING once
 * `timeout_ms` have passed, unless that is negative. If the parent process ends, `init` is killed.
 */
[[nodiscard]] int session_wait(struct session *session, pid_t init, int timeout_ms);
