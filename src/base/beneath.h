/*
 * The one place that resolves paths inside a container's root. An image may be hostile, and
 * another container may rename things meanwhile, so the kernel resolves each path as if `root`
 * were "/", and the caller gets a descriptor. No such path is ever used by name.
 */
#pragma once

#include <stdint.h>

#include "base/memory.h"

enum beneath_flags {
	BENEATH_NO_SYMLINKS = 1 << 0, /* refuse links anywhere in the path */
	BENEATH_SAME_MOUNT = 1 << 1,  /* refuse to cross a mount point */
	BENEATH_MAKE_DIR = 1 << 2,    /* make it, and its parents, if it is missing */
	BENEATH_MAKE_FILE = 1 << 3,   /* the same, with an empty file at the end */
};

/* Returns a descriptor opened with `open_flags`, close-on-exec. Magic links are refused. */
[[nodiscard]] int beneath_open(int root, const char *path, int open_flags, unsigned flags);

/* Makes the directory that holds `path` and returns it. `*name` is the last component. */
[[nodiscard]] int beneath_make_parent(int root, const char *path, const char **name);

/* An absolute path without ".", ".." or doubled slashes. It looks at no file. */
char *path_clean(struct arena *arena, const char *path);

/* Whether a clean path is `ancestor` or lies under it. */
bool path_is_within(const char *path, const char *ancestor);

/* The directory that holds a clean, absolute path. */
const char *path_parent(struct arena *arena, const char *path);

/* The mount that holds such a path on the host, or would if it existed. */
uint64_t path_mount_id(struct arena *arena, const char *path);
