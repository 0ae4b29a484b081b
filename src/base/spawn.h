/* Runs another program to its end: a hook, or one of agentbox's helpers. */
#pragma once

#include <stdint.h>

#include "base/fd.h"

struct command {
	const char *path; /* searched for in PATH if it has no slash */
	const char *const *argv;
	const char *const *envp;
	const char *input;  /* its standard input, or nullptr for none */
	unsigned timeout_s; /* 0 for none */
	const int *fds;     /* become descriptors 3 and up; it inherits no others */
	size_t fd_count;
	const char *directory;                   /* to run in, or nullptr */
	int (*before_exec)(const void *context); /* a last step in the child, or nullptr */
	const void *context;
};

/*
 * Fails unless the program exits with 0; the error then ends with what it printed. The program
 * is killed if the caller dies.
 */
[[nodiscard]] int spawn_and_wait(const struct command *command);

/* The same, and keeps what it printed. */
[[nodiscard]] int spawn_and_read(struct arena *arena, const struct command *command,
                                 struct buffer *out);

/* spawn_and_wait() in two halves, to do something else meanwhile. Each start needs its finish. */
struct child {
	pid_t pid;
	int output;
	unsigned timeout_s;
};
[[nodiscard]] int spawn_start(const struct command *command, struct child *out);
[[nodiscard]] int spawn_finish(struct child *child);

/* Runs one of agentbox's own helpers, named by argv[0]. Its output is the error. */
[[nodiscard]] int spawn_helper(const char *const *argv, const int *fds, size_t fd_count);

/* As fork, with CLONE_* flags; into the v2 cgroup `cgroup`, unless that is negative. */
[[nodiscard]] pid_t process_clone(uint64_t flags, int cgroup);

/* A wait status as a shell reports it. */
int exit_code_of(int wait_status);

/* Gives a new program default signal handling and an empty signal mask. */
void signals_reset(void);
