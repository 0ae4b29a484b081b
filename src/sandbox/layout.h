/* What goes into a sandbox's view: the system, the private home, the workspace, and the flags. */
#pragma once

#include "policy/policy.h"
#include "sandbox/sandbox.h"
#include "sandbox/survey.h"
#include "sandbox/view.h"

/* Refuses a workspace that would give too much away, unless --write names it. */
MUST_USE int layout_check(const struct project *project, const struct sandbox_options *options);

/* `scratch` is a directory of this run's, which a microVM needs. */
MUST_USE int layout_build(struct view *view, const struct sandbox_options *options,
                          const struct policy *policy, const char *scratch);

/* Whether one of `paths`, which are a flag's values, names this real path. */
bool layout_names(const struct project *project, string_list paths, const char *real);

/* Whether --read or --write names it, so that it is not to be hidden. */
bool layout_exempts(const struct project *project, const struct sandbox_options *options,
                    const char *real);

/* The --hide patterns that apply within the workspace, relative to its top. */
string_list layout_patterns(const struct project *project, const struct sandbox_options *options);

/*
 * Covers what the survey has found, and what --hide names elsewhere. Lists the paths
 * that it has covered in the workspace, relative to its top.
 */
MUST_USE int layout_hide(struct view *view, const struct sandbox_options *options,
                         const struct survey *survey, string_list *hidden);

/* Sees to it that a sandbox can neither change the file at `path` nor put another in its place. */
MUST_USE int layout_protect(struct view *view, const struct sandbox_options *options,
                            const char *path);
