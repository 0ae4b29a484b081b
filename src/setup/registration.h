/*
 * Registers agentbox's runtimes with an engine, or takes them out. A plan changes nothing, and a
 * failure at any point leaves the engine's file whole.
 */
#pragma once

#include "setup/engine.h"

extern const struct engine *const engines[]; /* ends with nullptr */

struct registration {
	const struct engine *engine;
	struct engine_edit edit;
	const char *text; /* what the file is to hold, or nullptr for no file */
	bool changes;
	const char *backup; /* a free name for the old text, or nullptr if there is none to save */
};

/* The file that the caller's engine reads: the system's for root, or else the user's own. */
const char *engine_file(struct arena *arena, const struct engine *engine);

/* The paths of PKGCONFDIR/NAME.json, sorted. */
[[nodiscard]] int policy_files(struct arena *arena, string_list *out);

/* Returns whether `file` names every runtime that installing would put there now. */
[[nodiscard]] int registration_is_current(struct arena *arena, const char *file);

[[nodiscard]] int registration_plan(struct arena *arena, const struct engine *engine,
                                    const char *file, bool install, struct registration *out);
[[nodiscard]] int registration_apply(const struct registration *plan);
