#include "sandbox/files.h"

#include <limits.h>
#include <stdio.h>
#include <sys/sendfile.h>

#include "base/beneath.h"
#include "base/error.h"

enum {
	MAX_DEPTH = 512
};

int files_open(int root, const char *path, struct stat *info)
{
	autoclose int fd =
		beneath_open(root, path, O_RDONLY | O_NONBLOCK | O_NOCTTY, BENEATH_NO_SYMLINKS);

	TRY(fd);
	if (fstat(fd, info) < 0 || !S_ISREG(info->st_mode))
		return fail(EINVAL, "%s is not a regular file", path);
	return fd_take(&fd);
}

int files_read(struct arena *arena, int root, const char *path, struct buffer *out)
{
	struct stat info;
	autoclose int fd = files_open(root, path, &info);

	TRY(fd);
	return fd_read_all(arena, fd, FILES_MAX_SIZE, out);
}

DIR *files_list(int root, const char *path)
{
	autofree char *inside = xasprintf("%s/.", path);
	autoclose int fd = beneath_open(root, inside, O_RDONLY | O_DIRECTORY, BENEATH_NO_SYMLINKS);
	DIR *stream = fd < 0 ? nullptr : fdopendir(fd);

	if (fd < 0)
		errno = -fd;
	if (stream)
		fd_take(&fd);
	return stream;
}

unsigned char files_type(DIR *stream, const struct dirent *entry)
{
	struct stat info;

	if (entry->d_type != DT_UNKNOWN ||
	    fstatat(dirfd(stream), entry->d_name, &info, AT_SYMLINK_NOFOLLOW) < 0)
		return entry->d_type;
	return (unsigned char)IFTODT(info.st_mode);
}

int files_parent(int root, const char *path, bool make, const char **name)
{
	const char *slash = strrchr(path, '/');
	autofree char *parent = xasprintf("%.*s", slash ? (int)(slash - path) : 0, path);

	*name = slash ? slash + 1 : path;
	return beneath_open(root, parent, O_PATH | O_DIRECTORY,
	                    BENEATH_NO_SYMLINKS | (make ? BENEATH_MAKE_DIR : 0U));
}

int files_refresh(int root, const char *path, const char *text)
{
	autoarena struct arena arena = {};
	autoclose int parent = -1;
	struct buffer present;
	const char *name;

	if (files_read(&arena, root, path, &present) == 0 && present.size == strlen(text) &&
	    streq(present.data, text))
		return 0;
	TRY(parent = files_parent(root, path, true, &name));
	if (file_publish(parent, name, 0644, text, strlen(text)) == 0)
		return 0;
	TRY(files_remove(parent, name));
	return file_publish(parent, name, 0644, text, strlen(text));
}

int files_refresh_link(int root, const char *path, const char *target)
{
	autoarena struct arena arena = {};
	const char *name, *present;
	autoclose int parent = files_parent(root, path, true, &name);

	TRY(parent);
	present = files_link_target(&arena, parent, name);
	if (present && streq(present, target))
		return 0;
	if (unlinkat(parent, name, 0) < 0)
		unlinkat(parent, name, AT_REMOVEDIR);
	return symlinkat(target, parent, name) < 0 ? fail_errno("create the link %s", path) : 0;
}

int files_copy(int from, int to)
{
	struct stat info;
	off_t offset = 0;
	ssize_t sent = 1;

	if (fstat(from, &info) < 0)
		return fail_errno("examine");
	while (offset < info.st_size && sent > 0)
		sent = sendfile(to, from, &offset, (size_t)(info.st_size - offset));
	if (sent < 0 || futimens(to, (struct timespec[]){ info.st_atim, info.st_mtim }) < 0)
		return fail_errno("copy");
	return 0;
}

int files_install(int from, int dir, const char *name, mode_t mode)
{
	autofree char *draft = xasprintf("tmp_agentbox_%d", getpid());
	autoclose int to = -1;
	int result;

	unlinkat(dir, draft, 0);
	to = openat(dir, draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
	if (to < 0)
		return fail_errno("create %s", name);
	result = files_copy(from, to);
	if (result == 0 && renameat(dir, draft, dir, name) < 0)
		result = fail_errno("rename");
	if (result == 0)
		return 0;
	unlinkat(dir, draft, 0);
	return fail_within(result, "%s", name);
}

static int remove_below(int dir, const char *name, int depth)
{
	autoclosedir DIR *stream = nullptr;
	const struct dirent *entry;

	if (unlinkat(dir, name, 0) == 0 || errno == ENOENT)
		return 0;
	if (errno != EISDIR)
		return fail_errno("remove %s", name);
	if (depth == MAX_DEPTH)
		return fail(ELOOP, "remove %s: more than %d levels deep", name, MAX_DEPTH);
	if (faccessat(dir, name, R_OK | W_OK | X_OK, AT_EACCESS) < 0 &&
	    fchmodat(dir, name, 0700, AT_SYMLINK_NOFOLLOW) < 0)
		return fail_errno("remove %s", name);
	stream = dir_open(dir, name);
	while (stream && (entry = dir_next(stream)))
		TRY(remove_below(dirfd(stream), entry->d_name, depth + 1));
	return unlinkat(dir, name, AT_REMOVEDIR) < 0 ? fail_errno("remove %s", name) : 0;
}

int files_remove(int dir, const char *name)
{
	return remove_below(dir, name, 0);
}

const char *files_link_target(struct arena *arena, int dir, const char *path)
{
	char target[PATH_MAX];
	const ssize_t length = readlinkat(dir, path, target, sizeof(target));

	return length < 0 ? nullptr : arena_strndup(arena, target, (size_t)length);
}

const char *path_join(struct arena *arena, const char *directory, const char *name)
{
	char *path = arena_alloc(arena, strlen(directory) + strlen(name) + 2, 1);
	char *end = stpcpy(path, directory);

	if (end > path && end[-1] != '/')
		*end++ = '/';
	stpcpy(end, name);
	return path;
}

const char *path_real(struct arena *arena, const char *path)
{
	autofree char *real = realpath(path, nullptr);

	return real ? arena_strndup(arena, real, strlen(real)) : nullptr;
}
