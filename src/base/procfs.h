/*
 * A procfs that can be trusted. It is opened before any container's mounts are in sight, and
 * nothing that is mounted over one of its files is ever read or written.
 */
#pragma once

#include "base/fd.h"

/* Returns the `proc` that the other functions take. */
[[nodiscard]] int procfs_open(void);

[[nodiscard]] int procfs_open_file(int proc, const char *path, int flags);
[[nodiscard]] int procfs_read(struct arena *arena, int proc, const char *path, struct buffer *out);
[[nodiscard]] int procfs_write(int proc, const char *path, const char *value);
