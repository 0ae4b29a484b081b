/*
 * Finds two kinds of file in a workspace: those to hide, and those that other tools run by
 * themselves, which are watched. The first run reads every directory. Later ones read only the
 * directories that have changed.
 */
#pragma once

#include "sandbox/ledger.h"
#include "sandbox/project.h"

struct survey {
	const struct project *project;
	string_list patterns;     /* to hide: a name's, or after a slash a path's from the top */
	string_list also_watched; /* files and directories, relative to the top */
	ledger found;             /* relative to the top */
};

/* Needs the project's lock. */
[[nodiscard]] int survey_update(struct survey *survey);

bool survey_hides(const struct ledger_entry *entry);

/* For a file of this DT_* type, at a `path` from the top that starts with a slash. */
bool survey_would_hide(const struct survey *survey, const char *path, unsigned char type);

/* Updates the survey, and warns of each watched file that is new or changed since the last one. */
[[nodiscard]] int survey_report(struct survey *survey);

/* The update for a start. If a run was killed between the next two, its report is made now. */
[[nodiscard]] int survey_begin(struct survey *survey);
[[nodiscard]] int survey_remember(const struct survey *survey);
void survey_forget(const struct survey *survey);
