/*
 * The repository as a sandbox gets it. Git runs what its directory tells it to, so the sandbox
 * never sees the real one. It gets a private directory in that place, which borrows the real
 * objects read-only. Only objects, refs, logs, the index and branches' upstreams flow back.
 */
#pragma once

#include "sandbox/view.h"

enum git_moment {
	GIT_AT_START, /* which also finishes the work of a run that was killed */
	GIT_MEANWHILE,
	GIT_AT_END,
};

struct git_setting {
	struct pair entry;
	const char *file; /* its real path, or nullptr */
};
typedef LIST(struct git_setting) git_settings;

struct git {
	const struct project *project;
	struct view *view;
	const char *store; /* holds the private directory, and what is known about it */
	int store_fd;
	int own, dir, common; /* the private directory, and the host's two; negative if unused */
	ino_t identity;       /* of the workspace's .git */
	bool holds_back;      /* nothing flows to the host */
	bool is_exposed;      /* the user has given the sandbox the real directory */
	string_list hidden;   /* paths that must not show as changes */

	/* From the host's settings. */
	git_settings settings; /* for the private directory */
	string_list remotes;
	const char *obstacle; /* a format that cannot be mirrored, or nullptr */
};

#define GIT_INIT { .store_fd = -1, .own = -1, .dir = -1, .common = -1 }
void git_close(struct git *git);
#define autogit [[gnu::cleanup(git_close)]]

/* All need the project's lock. Outside a repository, the first gives only the user's identity. */

/* Reads the settings, and adds the mounts. `store` is the directory in which to keep it all. */
[[nodiscard]] int git_open(struct git *git, struct view *view, const char *store);

/* For an untracked file that is hidden while the sandbox runs. It needs no lock. */
[[nodiscard]] int git_hide(struct git *git, const char *path);

/* Brings the two directories into step. */
[[nodiscard]] int git_sync(struct git *git, enum git_moment moment);

/* The refs, and HEAD, that the sandbox has changed and the host does not have yet. */
string_list git_held(const struct git *git);

/* Fails if both sides have moved HEAD or staged something, so that one would be overwritten. */
[[nodiscard]] int git_check_held(const struct git *git);
