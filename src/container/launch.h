/*
 * Bringing a process into a container: its first (init.c) or a later one (exec.c).
 *
 * The runtime clones a child straight into the v2 cgroup. A PID namespace that already exists, or
 * one that a new user namespace is to own, can only be entered by forking again; then the child is
 * a go-between, which enters the namespaces, forks the real process as the runtime's child, and
 * exits. The process prepares, says READY, and on GO executes the program (workload.c).
 */
#pragma once

#include "container/channel.h"
#include "container/container.h"
#include "seccomp/filter.h"

struct launch {
	struct container *container;
	const struct oci_process *process;
	const struct process_options *options;
	bpf_program filter;

	int channel;         /* each side has its own end here */
	int console_socket;  /* the runtime's connection, or -1 */
	pid_t pid;           /* in the runtime, once the process exists */
	int terminal;        /* in the runtime, once the process has sent it */
	const char *program; /* in the process, once it is found */
	string_list env;     /* in the process */
	bool keeps_admin;    /* in the process: it needs CAP_SYS_ADMIN once more at start */
};

#define LAUNCH_INIT { .channel = -1, .console_socket = -1, .terminal = -1 }
void launch_close(struct launch *launch);

/* What the child does. Each step returns only on failure, or to say that it is done. */
struct launch_steps {
	/* In a go-between, with a channel of its own; nullptr if none is needed. */
	int (*go_between)(struct launch *launch, int channel);
	uint64_t clone_flags; /* for the real process */
	int (*process)(struct launch *launch);
	/* In the runtime: answers a request from either. `sender` is its pid. */
	int (*serve)(struct launch *launch, int channel, pid_t sender,
	             const struct message *request);
};

/* Checks the process against the host, and gets its seccomp program and console socket. */
[[nodiscard]] int launch_prepare(struct launch *launch, struct container *container,
                                 struct oci_process *process,
                                 const struct process_options *options);

/* Starts the child in the v2 cgroup `cgroup`, unless that is negative, and sets launch->pid. */
[[nodiscard]] int launch_fork(struct launch *launch, const struct launch_steps *steps, int cgroup);

/* Answers the process until it is ready, and hands over its terminal. */
[[nodiscard]] int launch_await_ready(struct launch *launch, const struct launch_steps *steps);

/* Writes the pid file and sends the pidfd. `kind` is runc's name for that descriptor. */
[[nodiscard]] int launch_announce(const struct launch *launch, const char *kind);

/* Lets a ready process execute its program, and returns once it has. */
[[nodiscard]] int launch_release(const struct container *container, int channel, pid_t pid,
                                 enum oci_status status);

/* Kills and reaps the process, if there is one. */
void launch_abort(struct launch *launch);
