/*
 * Files in a directory that a sandbox can write, perhaps at this very moment. Nothing here follows
 * a link below `root` or opens anything but a regular file or a directory.
 */
#pragma once

#include <sys/stat.h>

#include "base/fd.h"
#include "base/text.h"

enum {
	FILES_MAX_SIZE = 64 << 20 /* of one that is read whole */
};

[[nodiscard]] int files_open(int root, const char *path, struct stat *info);
[[nodiscard]] int files_read(struct arena *arena, int root, const char *path, struct buffer *out);

/* nullptr, with errno set, unless the directory can be both listed and entered. */
DIR *files_list(int root, const char *path);

/* An entry's DT_* type, also on a file system that does not report it. */
unsigned char files_type(DIR *stream, const struct dirent *entry);

/* Opens the directory that holds `path`, and makes it if `make`. `*name` is the last component. */
[[nodiscard]] int files_parent(int root, const char *path, bool make, const char **name);

/* Gives `path` this content, or makes it this link. Neither writes if it already is so. */
[[nodiscard]] int files_refresh(int root, const char *path, const char *text);
[[nodiscard]] int files_refresh_link(int root, const char *path, const char *target);

/* Copies all of `from`, and its time of modification. */
[[nodiscard]] int files_copy(int from, int to);

/* Makes a copy of `from` appear as `name`, whole or not at all. */
[[nodiscard]] int files_install(int from, int dir, const char *name, mode_t mode);

/* Removes `name` and all below it, whatever the modes are. It need not exist. */
[[nodiscard]] int files_remove(int dir, const char *name);

/* A link's target, or nullptr. */
const char *files_link_target(struct arena *arena, int dir, const char *path);

/* "directory/name", where an empty or "/" directory adds no further slash. */
const char *path_join(struct arena *arena, const char *directory, const char *name);

/* As realpath: nullptr if there is no such file. */
const char *path_real(struct arena *arena, const char *path);
