/*
 * A cover is a mount on one file, so a file that is put in its place from outside shows, as does a
 * new one. No unprivileged process can prevent that. The guard is a process that waits for it, in
 * the directories of the covers and at the workspace's top, and then covers the new file.
 */
#pragma once

#include "sandbox/git.h"
#include "sandbox/sandbox.h"
#include "sandbox/survey.h"

struct guard {
	const struct sandbox_options *options;
	const struct survey *survey;
	struct git *git;
	const char *obstacle; /* why a running sandbox can get no new cover, or nullptr */
	ledger covered;       /* absolute paths, and the identity of the file under each cover */
	ledger found;         /* what the survey had at the start */
	ledger late;          /* what the guard has seen to */
	pid_t pid;
	int notes; /* from that process */
};

/* Before the covers of `view` are mounted. The first four fields are the caller's to set. */
void guard_prepare(struct guard *guard, const struct view *view);

/* Once `init` runs its program, and only the first time. What cannot be covered kills `init`. */
[[nodiscard]] int guard_start(struct guard *guard, int proc, pid_t init);

/* Returns `status`, which is the sandbox's, or the failure for which the guard has killed it. */
[[nodiscard]] int guard_stop(struct guard *guard, int status);

/* With the survey up to date, warns of each file that should have been hidden and has shown. */
void guard_report(const struct guard *guard);
