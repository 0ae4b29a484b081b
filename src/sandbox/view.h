/*
 * The files that a sandbox sees: mounts and links, on a root that has nothing else. A file of the
 * host appears at its own path, and the links that lead to it are made again inside.
 */
#pragma once

#include "oci/schema.h"
#include "sandbox/project.h"

/* Directly in the root, where no other mount can cover the way to it. */
#define VIEW_INIT "/.agentbox-init"

enum view_access {
	VIEW_READ,
	VIEW_WRITE
};

struct view_mount {
	const char *destination, *type, *source;
	string_list options;
	bool is_file;
	bool shows_host; /* what the host has at the same path */
};

struct view {
	const struct project *project;
	LIST(struct view_mount) mounts;
	pair_list links;
	string_list hidden;   /* the covered paths that hold something secret */
	string_list writable; /* beside the workspace */
	string_list watched;  /* what the caller's settings lead to in it, from the top */
};

/* Each replaces an earlier mount at the same place. `options` are words. */
struct view_mount *view_add(struct view *view, const char *destination, const char *type,
                            const char *options);
struct view_mount *view_bind(struct view *view, const char *source, const char *destination,
                             enum view_access access);

/* Mounts an empty, read-only file or directory on a real path that shows. Returns whether it has.
 */
bool view_cover(struct view *view, const char *real);

bool view_shows(const struct view *view, const char *path);

/* Whether a sandbox may write this real path, or may have done so in an earlier run. */
bool view_is_writable(const struct view *view, const char *path);

/* Adds a path to view->watched, if it is in the workspace. It may be nullptr. */
void view_watch(struct view *view, const char *path);

/* Makes a directory that shows a mount point, and otherwise leaves it as it is. */
void view_pin(struct view *view, const char *path);

/*
 * As realpath, and the links on the way will work inside. It fails with -EPERM rather than follow
 * a link that a sandbox can change.
 */
[[nodiscard]] int view_resolve(struct view *view, const char *path, const char **real);

/* The same, and makes no link inside. */
[[nodiscard]] int view_locate(const struct view *view, const char *path, const char **real);

/*
 * Reads a file of the caller's settings, by way of view_locate(). Returns whether a sandbox may
 * have written it: then nothing that it names may be shown, and it is watched.
 */
[[nodiscard]] int view_read(struct view *view, const char *path, struct buffer *out);

/* Shows the host's file at a real path. */
[[nodiscard]] int view_show(struct view *view, const char *real, enum view_access access);

/* Resolves a path and shows it read-only, unless it shows already or cannot be shown. */
void view_offer(struct view *view, const char *path);

/* Sorts the mounts and makes their mount points. `*root` is the directory to mount them on. */
[[nodiscard]] int view_finish(struct view *view, const char **root);
