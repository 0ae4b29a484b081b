/* Engines learn of an OOM kill only from the host's cgroup, so a guest's is repeated there. */
#pragma once

/*
 * Has a child of the caller, marked as the first to go, take memory until it is killed. `*score`
 * is the caller's oom_score_adj, open for reading and writing, or negative if the cgroup has no
 * limit to reach. It is closed: a guest cannot have this done over and over.
 */
void oom_reenact(int *score);
