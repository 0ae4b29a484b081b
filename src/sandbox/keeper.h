/*
 * A process beside a sandbox that has run for more than a moment. It keeps the git directories in
 * step as the work goes on, and tidies up if agentbox is killed.
 */
#pragma once

#include "sandbox/git.h"

/* Returns its pid. `finish` is called there if the caller dies before keeper_stop(). */
[[nodiscard]] pid_t keeper_start(struct git *git, void (*finish)(void *context), void *context);

/* With the project's lock held, so that it is in the middle of nothing. */
void keeper_stop(pid_t keeper);
