#include "base/fd.h"

#include <limits.h>
#include <linux/magic.h>
#include <poll.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "base/error.h"
#include "base/text.h"

void fd_close(int *fd)
{
	const int saved = errno;

	if (*fd >= 0)
		close(fd_take(fd));
	errno = saved;
}

int fd_close_others(int first, const int *keep, size_t count)
{
	for (;;) {
		int next = INT_MAX;

		for (size_t i = 0; i < count; i++)
			if (keep[i] >= first && keep[i] < next)
				next = keep[i];
		if (next > first && close_range((unsigned)first, (unsigned)next - 1, 0) < 0)
			return fail_errno("close inherited descriptors");
		if (next == INT_MAX)
			return 0;
		first = next + 1;
	}
}

int fd_arrange(int *fds, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if ((fds[i] = fcntl(fds[i], F_DUPFD, (int)count)) < 0)
			return fail_errno("duplicate a descriptor");
	for (size_t i = 0; i < count; i++)
		if (dup2(fds[i], (int)i) < 0)
			return fail_errno("duplicate a descriptor");
	return fd_close_others((int)count, nullptr, 0);
}

int fd_write_all(int fd, const void *data, size_t size)
{
	for (size_t done = 0; done < size;) {
		const ssize_t written = write(fd, (const char *)data + done, size - done);

		if (written >= 0)
			done += (size_t)written;
		else if (errno == EAGAIN)
			TRY(fd_wait(fd, POLLOUT, -1));
		else if (errno != EINTR)
			return fail_errno("write");
	}
	return 0;
}

int fd_in_memory(const void *data, size_t size)
{
	autoclose int fd = memfd_create("agentbox-data", MFD_CLOEXEC);

	if (fd < 0)
		return fail_errno("create a memory file");
	TRY(fd_write_all(fd, data, size));
	if (size > 0)
		lseek(fd, 0, SEEK_SET);
	return fd_take(&fd);
}

int fd_wait(int fd, short events, int timeout_ms)
{
	struct pollfd watch = { .fd = fd, .events = events };
	const int ready = (int)TEMP_FAILURE_RETRY(poll(&watch, 1, timeout_ms));

	return ready < 0 ? fail_errno("poll") : ready;
}

int fd_read_all(struct arena *arena, int fd, size_t limit, struct buffer *out)
{
	struct buffer buffer = {};
	size_t capacity = 0, wanted = 1024;
	struct stat info;

	/* The size is only a hint: every file in sysfs claims a page. */
	if (fstat(fd, &info) == 0 && S_ISREG(info.st_mode) && (size_t)info.st_size >= wanted)
		wanted = ((size_t)info.st_size < limit ? (size_t)info.st_size : limit) + 1;
	for (;;) {
		ssize_t got;

		if (buffer.size > limit)
			return fail(EFBIG, "larger than the limit of %zu bytes", limit);
		if (buffer.size == capacity) {
			char *grown = arena_alloc(arena, wanted + 1, 1);

			buffer.data = buffer.data ? memcpy(grown, buffer.data, buffer.size) : grown;
			capacity = wanted;
			wanted *= 2;
		}
		got = TEMP_FAILURE_RETRY(
			read(fd, buffer.data + buffer.size, capacity - buffer.size));
		if (got < 0)
			return fail_errno("read");
		if (got == 0)
			break;
		buffer.size += (size_t)got;
	}
	*out = buffer;
	return 0;
}

int file_read(struct arena *arena, int dir, const char *path, size_t limit, struct buffer *out)
{
	autoclose int fd = openat(dir, path, O_RDONLY | O_NOCTTY | O_CLOEXEC);
	int result;

	if (fd < 0)
		return fail_errno("open %s", path);
	result = fd_read_all(arena, fd, limit, out);
	return result < 0 ? fail_within(result, "%s", path) : 0;
}

int file_write_setting(int dir, const char *path, const char *value)
{
	autoclose int fd = openat(dir, path, O_WRONLY | O_NOFOLLOW | O_CLOEXEC);

	if (fd < 0 || write(fd, value, strlen(value)) < 0)
		return fail_errno("write \"%s\" to %s", value, path);
	return 0;
}

int file_publish(int dir, const char *path, mode_t mode, const void *data, size_t size)
{
	autofree char *draft = xasprintf("%s.XXXXXX", path);
	autoclose int fd = -1;
	int result;

	for (unsigned attempt = (unsigned)getpid(); fd < 0; attempt++) {
		(void)sprintf(draft + strlen(path), ".%06x", attempt & 0xffffff);
		fd = openat(dir, draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
		if (fd < 0 && errno != EEXIST)
			return fail_errno("create %s", path);
	}
	result = fd_write_all(fd, data, size);
	if (result == 0 && renameat(dir, draft, dir, path) < 0)
		result = fail_errno("rename");
	if (result < 0) {
		unlinkat(dir, draft, 0);
		return fail_within(result, "%s", path);
	}
	return 0;
}

int dir_make_all(const char *path, mode_t mode)
{
	autofree char *partial = xasprintf("%s", path);

	for (char *end = partial; *end;) {
		char saved;

		end = strchrnul(end + 1, '/');
		saved = *end;
		*end = '\0';
		if (mkdir(partial, mode) < 0 && errno != EEXIST)
			return fail_errno("create directory %s", partial);
		*end = saved;
	}
	return 0;
}

DIR *dir_open(int dir, const char *path)
{
	autoclose int fd = openat(dir, path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	DIR *stream = fd < 0 ? nullptr : fdopendir(fd);

	if (stream)
		fd_take(&fd);
	return stream;
}

const struct dirent *dir_next(DIR *stream)
{
	const struct dirent *entry;

	do
		entry = readdir(stream);
	while (entry && (streq(entry->d_name, ".") || streq(entry->d_name, "..")));
	return entry;
}

void dir_close(DIR **stream)
{
	if (*stream)
		closedir(*stream);
}

bool fd_is_on(int fd, long magic)
{
	struct statfs info;

	return fstatfs(fd, &info) == 0 && info.f_type == magic;
}

bool fd_is_anonymous_pipe(int fd)
{
	return fd_is_on(fd, PIPEFS_MAGIC);
}
