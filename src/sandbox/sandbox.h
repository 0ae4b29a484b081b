/*
 * `agentbox do` as a function: one command in a container that is made from the caller's own
 * machine, with the current directory as its workspace. docs/do.md says what it promises.
 */
#pragma once

#include "container/container.h"

enum {
	SANDBOX_TIMED_OUT = 124,
	SANDBOX_FAILED = 125
};

/* The flags of agentbox-do(1), as they were typed. The zero value is the default sandbox. */
struct sandbox_options {
	string_list read, write, hide, env;
	string_list allow, secrets, publish, host_ports;
	const char *policy, *timeout, *memory, *cpus, *pids, *rootfs;
	bool vm, nested, discard;
};

/*
 * Runs `command` on the caller's standard streams, and returns its exit status. `state_root` is
 * for the container's record, and may be nullptr. Signals stay blocked afterwards.
 */
[[nodiscard]] int sandbox_run(const char *state_root, const struct sandbox_options *options,
                              string_list command);

/* What to do with the changes that runs with `discard` have left for this directory. */
enum sandbox_verdict {
	SANDBOX_DIFF,
	SANDBOX_APPLY,
	SANDBOX_DROP
};
[[nodiscard]] int sandbox_review(enum sandbox_verdict verdict);
