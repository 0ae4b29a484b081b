/* Where a sandbox is started, and what is kept for that place between runs. */
#pragma once

#include "base/fd.h"
#include "base/text.h"

/* In a project's directory. */
#define PROJECT_HOME "home"
#define PROJECT_ROOTS "roots"

/* No path here has a link in it. */
struct project {
	struct arena *arena;
	const char *cwd, *home;
	const char *top;                  /* of the git work tree, or else `cwd` */
	const char *git_dir, *git_common; /* as git means them; nullptr outside a repository */
	const char *stray_git_dir; /* one in the workspace that cannot be mirrored, or nullptr */
	const char *state;         /* holds every project's directory */
	const char *directory;
	int dir, private_home;
	int presence; /* locked for as long as this sandbox may run */
};

#define PROJECT_INIT { .dir = -1, .private_home = -1, .presence = -1 }
void project_close(struct project *project);
#define autoproject [[gnu::cleanup(project_close)]]

/* Finds the project of the current directory, and changes nothing. */
[[nodiscard]] int project_find(struct arena *arena, struct project *project);

/* Opens its directory, which the first run makes. */
[[nodiscard]] int project_open(struct project *project);

/* What `path` holds that no sandbox gets by default, such as "your home directory"; or nullptr. */
const char *project_too_wide(const struct project *project, const char *path);

/* Waits for the right to change what is kept. Closing the descriptor gives it up. */
[[nodiscard]] int project_lock(const struct project *project);

/* With the lock held: whether no other sandbox of the project is running. */
bool project_is_alone(const struct project *project);

/* The host's path for one that a person wrote: "~/" is the home, and the rest starts at `base`. */
const char *project_expand(const struct project *project, const char *base, const char *path);

/* Whether one of `paths`, which are a flag's values, names this real path. */
bool project_names(const struct project *project, string_list paths, const char *real);

/* The path of an empty file or directory that no sandbox can write. */
const char *project_empty(const struct project *project, bool directory);

/* A path in the workspace as a path from its top, which starts with a slash. */
const char *project_from_top(const struct project *project, const char *path);

/* Returns the latest failure, with the private home named as its place. */
[[nodiscard]] int project_fail_in_home(const struct project *project);

/* A program to run outside, from the caller's PATH but never from the workspace. Or nullptr. */
const char *project_find_program(const struct project *project, const char *name);
