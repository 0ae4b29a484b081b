/* What goes into a sandbox's view: the system, the private home, the workspace, and the flags. */
#pragma once

#include "policy/policy.h"
#include "sandbox/sandbox.h"
#include "sandbox/view.h"

/* Refuses a workspace that would give too much away, unless --write names it. */
[[nodiscard]] int layout_check(const struct project *project,
                               const struct sandbox_options *options);

/* `scratch` is a directory of this run's, which a microVM needs. */
[[nodiscard]] int layout_build(struct view *view, const struct sandbox_options *options,
                               const struct policy *policy, const char *scratch);
