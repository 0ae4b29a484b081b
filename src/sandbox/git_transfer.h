/*
 * Takes one file from one git directory to the other. It is written as git writes it, through
 * NAME.lock, so git can go on working on either side.
 */
#pragma once

#include "sandbox/git.h"
#include "sandbox/ledger.h"

/* These index a pair of directories, and a file's pair of stamps. */
enum side {
	HOST,
	OWN
};

bool git_is_ref(const char *path);
bool git_is_inward_only(const char *path);

/* What may not be transferred, such as a FIFO, is absent. */
uint64_t git_stamp(int root, const char *path);

/*
 * Makes the other side's file like that of `from`, and updates its stamp in `now`. Fails with
 * -EAGAIN if either is not as `now` says or is locked, and with -EINVAL for a malformed ref.
 */
[[nodiscard]] int git_transfer(const struct git *git, const int roots[2], struct ledger_entry *now,
                               enum side from);

/* Both sides have moved `ref`. The host's stays, and the sandbox's `text` gets a new name. */
[[nodiscard]] int git_rescue(const struct git *git, const char *ref, const char *text);

/* The same for each branch that the sandbox has packed, unless the host has it packed just so. */
[[nodiscard]] int git_rescue_packed(const struct git *git);

/* Whether the host has `ref` packed, with a commit that the sandbox's `text` does not lead to. */
bool git_would_lose_packed(const struct git *git, const char *ref, const char *text);
