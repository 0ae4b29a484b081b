/* Starts real sandboxes, and reports what a program in them could do to the doctor's canaries. */
#pragma once

#include "setup/findings.h"

/* Both leave the caller with another environment, in a network namespace with no way out. */

/* `policy_file` may be nullptr. */
[[nodiscard]] int trial_run(struct findings *findings, const char *policy_file);

/* Adds one finding: whether a sandbox with a network policy starts on this host. */
void trial_check_gateway(struct findings *findings);
