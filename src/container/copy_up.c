/* The source is the image's, so each step is one name in an open directory, and follows no link. */
#include "container/mounts.h"

#include <limits.h>
#include <sys/sendfile.h>

enum {
	MAX_DEPTH = 256
};

static int copy_directory(int from, const char *name, int to, int depth);

/* These three return -1 with errno set. */
static int copy_file(int from, const char *name, int to)
{
	autoclose int in =
		openat(from, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	autoclose int out = -1;
	ssize_t sent;

	if (in < 0 || (out = openat(to, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600)) < 0)
		return -1;
	while ((sent = sendfile(out, in, nullptr, INT_MAX)) > 0)
		continue;
	return (int)sent;
}

static int copy_link(int from, const char *name, int to)
{
	char target[PATH_MAX + 1] = "";

	return readlinkat(from, name, target, PATH_MAX) < 0 ? -1 : symlinkat(target, to, name);
}

static int copy_attributes(const struct stat *info, int to, const char *name)
{
	const struct timespec times[] = { info->st_atim, info->st_mtim };

	/* EINVAL is an owner that the user namespace does not have. */
	if ((fchownat(to, name, info->st_uid, info->st_gid, AT_SYMLINK_NOFOLLOW) < 0 &&
	     errno != EINVAL) ||
	    (!S_ISLNK(info->st_mode) && fchmodat(to, name, info->st_mode & 07777, 0) < 0))
		return -1;
	return utimensat(to, name, times, AT_SYMLINK_NOFOLLOW);
}

static int copy_entry(int from, const char *name, int to, int depth)
{
	struct stat info;
	int result = fstatat(from, name, &info, AT_SYMLINK_NOFOLLOW);

	if (result == 0 && S_ISDIR(info.st_mode)) {
		autoclose int copy = mkdirat(to, name, 0700) < 0
		                             ? -1
		                             : openat(to, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);

		result = copy;
		if (copy >= 0)
			TRY(copy_directory(from, name, copy, depth + 1));
	} else if (result == 0) {
		result = S_ISREG(info.st_mode)   ? copy_file(from, name, to)
		         : S_ISLNK(info.st_mode) ? copy_link(from, name, to)
		                                 : mknodat(to, name, info.st_mode, info.st_rdev);
	}
	if (result < 0 || copy_attributes(&info, to, name) < 0)
		return fail_errno("tmpcopyup: copy %s", name);
	return 0;
}

static int copy_directory(int from, const char *name, int to, int depth)
{
	autoclosedir DIR *stream = dir_open(from, name);
	const struct dirent *entry;

	if (!stream)
		return fail_errno("tmpcopyup: open %s", name);
	if (depth > MAX_DEPTH)
		return fail(ELOOP, "tmpcopyup: %s is deeper than the limit of %d", name, MAX_DEPTH);
	while ((entry = dir_next(stream)))
		TRY(copy_entry(dirfd(stream), entry->d_name, to, depth));
	return 0;
}

int mounts_copy_up(int from, int to)
{
	return copy_directory(from, ".", to, 0);
}
