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
MUST_USE int git_transfer(const struct git *git, const int roots[2], struct ledger_entry *now,
                          enum side from);

/* Gives the host the sandbox's ref under a new name. */
MUST_USE int git_transfer_as(const struct git *git, const struct ledger_entry *now,
                             const char *name);
