#include "base/beneath.h"

#include <limits.h>
#include <linux/openat2.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/error.h"
#include "base/fd.h"
#include "base/text.h"

enum {
	MAKE = BENEATH_MAKE_DIR | BENEATH_MAKE_FILE,
	MAX_STEPS = 4096, /* dangling links can add up to a path of any length */
	MAX_RACES = 4096,
};

/* These two return a descriptor or a negative errno, and set no text. */
static int resolve(int root, const char *path, int open_flags, unsigned flags)
{
	const struct open_how how = {
		.flags = (unsigned)open_flags | O_CLOEXEC,
		.resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS |
		           (flags & BENEATH_NO_SYMLINKS ? RESOLVE_NO_SYMLINKS : 0U) |
		           (flags & BENEATH_SAME_MOUNT ? RESOLVE_NO_XDEV : 0U),
	};

	/* ".." gives EAGAIN whenever anything on the host was renamed or mounted meanwhile. */
	for (int attempt = 0;; attempt++) {
		const long fd = syscall(SYS_openat2, root, *path ? path : ".", &how, sizeof(how));

		if (fd >= 0)
			return (int)fd;
		if (errno != EAGAIN || attempt == MAX_RACES)
			return error_code(errno);
	}
}

static int resolve_or_make(int root, const char *path, int open_flags, unsigned flags, int *steps)
{
	const char *slash = strrchr(path, '/');
	const char *name = slash ? slash + 1 : path;
	const int fd = resolve(root, path, open_flags, flags);
	autofree char *parent_path = nullptr;
	autoclose int parent = -1;
	autofree char *target = nullptr;
	autofree char *followed = nullptr;

	if (fd != -ENOENT || !(flags & MAKE) || !*path)
		return fd;
	if (++*steps > MAX_STEPS)
		return -ENAMETOOLONG;
	parent_path = xasprintf("%.*s", slash ? (int)(slash - path) : 0, path);
	parent = resolve_or_make(root, parent_path, O_PATH | O_DIRECTORY,
	                         (flags & ~(unsigned)MAKE) | BENEATH_MAKE_DIR, steps);
	TRY(parent);
	if (!*name || (flags & BENEATH_MAKE_DIR ? mkdirat(parent, name, 0755)
	                                        : mknodat(parent, name, S_IFREG | 0644, 0)) == 0)
		return resolve(root, path, open_flags, flags);
	if (errno != EEXIST)
		return error_code(errno);

	/* Either someone else has just made it, or it is a link to something that is missing. */
	target = allocated(calloc(PATH_MAX + 1, 1));
	if (readlinkat(parent, name, target, PATH_MAX) < 0)
		return resolve(root, path, open_flags, flags);
	fd_close(&parent);
	followed = xasprintf("%s/%s", target[0] == '/' ? "" : parent_path, target);
	return resolve_or_make(root, followed, open_flags, flags, steps);
}

int beneath_open(int root, const char *path, int open_flags, unsigned flags)
{
	int steps = 0;
	const int fd = resolve_or_make(root, path, open_flags, flags, &steps);

	if (fd >= 0)
		return fd;
	if (fd == -ELOOP && (flags & BENEATH_NO_SYMLINKS))
		return fail(ELOOP, "%s is, or lies behind, a symbolic link", path);
	errno = -fd;
	return fail_errno("%s %s", flags & MAKE ? "create" : "open", path);
}

int beneath_make_parent(int root, const char *path, const char **name)
{
	const char *slash = strrchr(path, '/');
	autofree char *parent = xasprintf("%.*s", slash ? (int)(slash - path) : 0, path);

	*name = slash ? slash + 1 : path;
	return beneath_open(root, parent, O_PATH | O_DIRECTORY, BENEATH_MAKE_DIR);
}

char *path_clean(struct arena *arena, const char *path)
{
	char *const clean = arena_alloc(arena, strlen(path) + 2, 1);
	char *end = clean;

	while (*(path += strspn(path, "/"))) {
		const size_t length = strcspn(path, "/");

		if (length == 2 && text_after(path, "..")) {
			end = memrchr(clean, '/', (size_t)(end - clean)) ?: clean;
		} else if (length != 1 || *path != '.') {
			*end++ = '/';
			end = mempcpy(end, path, length);
		}
		path += length;
	}
	if (end == clean)
		*end++ = '/';
	*end = '\0';
	return clean;
}

bool path_is_within(const char *path, const char *ancestor)
{
	const char *rest = text_after(path, ancestor);

	return rest && (*rest == '\0' || *rest == '/' || streq(ancestor, "/"));
}

const char *path_parent(struct arena *arena, const char *path)
{
	const char *slash = strrchr(path, '/');

	return !slash || slash == path ? "/" : arena_strndup(arena, path, (size_t)(slash - path));
}

uint64_t path_mount_id(struct arena *arena, const char *path)
{
	struct statx info = {};

	while (statx(AT_FDCWD, path, 0, STATX_MNT_ID, &info) < 0 && !streq(path, "/"))
		path = path_parent(arena, path);
	return info.stx_mnt_id;
}
