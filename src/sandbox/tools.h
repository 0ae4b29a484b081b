/* The caller's tools: each directory on PATH, and what its programs need in order to run. */
#pragma once

#include "sandbox/view.h"

/* Shows them read-only, and `command` too if it is a path. Returns the sandbox's PATH. */
const char *tools_show(struct view *view, const char *search, const char *command);
