/* Descriptors and whole files. A descriptor variable that holds nothing is negative. */
#pragma once

#include <dirent.h>
#include <fcntl.h>
#include <sys/types.h>
#include <unistd.h>

#include "base/macro.h"
#include "base/memory.h"

/* Closes and forgets the descriptor, and preserves errno. */
void fd_close(int *fd);
#define autoclose [[gnu::cleanup(fd_close)]]

/* Moves a descriptor out of an autoclose variable. */
static inline int fd_take(int *fd)
{
	const int taken = *fd;

	*fd = -1;
	return taken;
}

/* Closes every descriptor from `first` up, except those listed. Negative entries are ignored. */
[[nodiscard]] int fd_close_others(int first, const int *keep, size_t count);

/* Makes fds[i] descriptor i, whatever numbers they have now, and closes the rest. */
[[nodiscard]] int fd_arrange(int *fds, size_t count);

/* Whether it is on the type of file system that has this number in <linux/magic.h>. */
bool fd_is_on(int fd, long magic);

/* A pipe, and not a FIFO, which is a file. */
bool fd_is_anonymous_pipe(int fd);

[[nodiscard]] int fd_write_all(int fd, const void *data, size_t size);

/* Returns a file in memory with this content, to be read from its start. */
[[nodiscard]] int fd_in_memory(const void *data, size_t size);

/* Waits for `events`. Returns 0 on a time-out; a negative `timeout_ms` never times out. */
[[nodiscard]] int fd_wait(int fd, short events, int timeout_ms);

/* Bytes in an arena, followed by a NUL that `size` does not count. */
struct buffer {
	char *data;
	size_t size;
};

/* Both read to the end, and fail with EFBIG past `limit` bytes. */
[[nodiscard]] int fd_read_all(struct arena *arena, int fd, size_t limit, struct buffer *out);
[[nodiscard]] int file_read(struct arena *arena, int dir, const char *path, size_t limit,
                            struct buffer *out);

/* Writes to an existing kernel file, in one write. */
[[nodiscard]] int file_write_setting(int dir, const char *path, const char *value);

/* Makes a file appear whole or not at all. A kill can leave its draft, PATH.XXXXXX, beside it. */
[[nodiscard]] int file_publish(int dir, const char *path, mode_t mode, const void *data,
                               size_t size);

/* Makes a directory and its missing parents, for a path on the host. */
[[nodiscard]] int dir_make_all(const char *path, mode_t mode);

/* A stream over the directory `path`, or nullptr with errno set. It follows no final link. */
DIR *dir_open(int dir, const char *path);

/* The next entry other than "." and "..", or nullptr at the end. */
const struct dirent *dir_next(DIR *stream);

void dir_close(DIR **stream);
#define autoclosedir [[gnu::cleanup(dir_close)]]
