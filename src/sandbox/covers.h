/* What a sandbox may not read or change, among the files that its layout shows. */
#pragma once

#include "sandbox/sandbox.h"
#include "sandbox/survey.h"
#include "sandbox/view.h"

/* Whether --read or --write names it, so that it is not to be hidden. */
bool covers_exempt(const struct view *view, const struct sandbox_options *options,
                   const char *real);

/* The --hide patterns that apply within the workspace, relative to its top. */
string_list covers_patterns(const struct project *project, const struct sandbox_options *options);

/*
 * Covers what the survey has found, and what --hide names elsewhere. Lists the paths
 * that it has covered in the workspace, relative to its top.
 */
[[nodiscard]] int covers_add(struct view *view, const struct sandbox_options *options,
                             const struct survey *survey, string_list *hidden);

/* Sees to it that a sandbox can neither change the file at `path` nor put another in its place. */
[[nodiscard]] int covers_protect(struct view *view, const struct sandbox_options *options,
                                 const char *path);
