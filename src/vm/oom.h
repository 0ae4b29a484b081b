/* Engines learn of an OOM kill only from the host's cgroup, so a guest's is repeated there. */
#pragma once

#include "base/error.h"

/* Returns the caller's oom_score_adj, open for reading and writing. */
[[nodiscard]] int oom_open_score(int proc);

/*
 * Has a child of the caller, marked as the first to go, take memory until it is killed. `*score`
 * is from oom_open_score(), or negative if the cgroup has no limit to reach. It is closed: a guest
 * cannot have this done over and over.
 */
void oom_reenact(int *score);
