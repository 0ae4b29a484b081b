#include "sandbox/discard.h"

#include <stdio.h>
#include <sys/file.h>
#include <sys/xattr.h>

#include "base/beneath.h"
#include "base/error.h"
#include "sandbox/files.h"

#define DIRECTORY "discard"
#define SINCE "since" /* an empty file, as old as the first run */

enum {
	BLOCK_SIZE = 16 << 10
};

void discard_close(struct discard *discard)
{
	fd_close(&discard->dir);
	fd_close(&discard->upper);
	fd_close(&discard->top);
}

int discard_open(struct discard *discard, const struct project *project, bool make)
{
	/* Without them the mount succeeds, and then directories cannot be removed. */
	if (make && setxattr(project->directory, "user.agentbox", "", 0, 0) < 0)
		return fail_errno(
			"--discard needs extended attributes in %s (XDG_STATE_HOME moves it)",
			project->state);
	discard->project = project;
	discard->directory = path_join(project->arena, project->directory, DIRECTORY);
	discard->dir = beneath_open(project->dir, DIRECTORY, O_RDONLY | O_DIRECTORY,
	                            make ? BENEATH_MAKE_DIR : 0);
	if (discard->dir == -ENOENT)
		return fail(ENOENT, "no run with --discard has left changes to %s", project->top);
	TRY(discard->dir);
	if (flock(discard->dir, LOCK_EX | LOCK_NB) < 0)
		return fail(EBUSY, "a sandbox with --discard is still running in %s", project->top);
	if (mknodat(discard->dir, SINCE, S_IFREG | 0600, 0) < 0 && errno != EEXIST)
		return fail_errno("set up %s", discard->directory);
	TRY(discard->upper =
	            beneath_open(discard->dir, "upper", O_PATH | O_DIRECTORY, BENEATH_MAKE_DIR));
	discard->top = open(project->top, O_PATH | O_DIRECTORY | O_CLOEXEC);
	return discard->top < 0 ? fail_errno("open %s", project->top) : 0;
}

static const char *layer(struct arena *arena, const char *key, const char *path)
{
	char *option = arena_alloc(arena, strlen(key) + 2 * strlen(path) + 2, 1);
	char *end = stpcpy(stpcpy(option, key), "=");

	for (; *path; path++) {
		if (strchr(":,\\", *path))
			*end++ = '\\';
		*end++ = *path;
	}
	return option;
}

int discard_mount(const struct discard *discard, struct view *view)
{
	struct arena *arena = discard->project->arena;
	const char *top = discard->project->top;
	/* Without "volatile", unmounting would write out the whole file system's cache. */
	struct view_mount *mount =
		view_add(view, top, "overlay", "nosuid nodev userxattr volatile");

	mount->shows_host = true;
	*LIST_APPEND(arena, mount->options) = layer(arena, "lowerdir", top);
	*LIST_APPEND(arena, mount->options) =
		layer(arena, "upperdir", path_join(arena, discard->directory, "upper"));
	*LIST_APPEND(arena, mount->options) =
		layer(arena, "workdir", path_join(arena, discard->directory, "work"));
	TRY(files_remove(discard->dir, "work"));
	return mkdirat(discard->dir, "work", 0700) < 0 ? fail_errno("set up %s", discard->directory)
	                                               : 0;
}

/* Whiteouts, sockets and the like count as no file. */
static mode_t mode_of(int root, const char *path)
{
	autoclose int fd = beneath_open(root, path, O_PATH | O_NOFOLLOW, BENEATH_NO_SYMLINKS);
	struct stat info;

	if (fd < 0 || fstat(fd, &info) < 0 ||
	    !(S_ISREG(info.st_mode) || S_ISDIR(info.st_mode) || S_ISLNK(info.st_mode)))
		return 0;
	return info.st_mode & (S_IFMT | 0777);
}

int discard_open_content(int root, const char *path, mode_t mode)
{
	autoarena struct arena arena = {};
	const char *target = S_ISLNK(mode) ? files_link_target(&arena, root, path) : "";
	struct stat info;

	if (S_ISREG(mode))
		return files_open(root, path, &info);
	return target ? fd_in_memory(target, strlen(target)) : fail_errno("read %s", path);
}

/* A file is in the upper layer as soon as it has been opened for writing. */
static int differs(const struct discard *discard, const struct change *change)
{
	autoclose int before = -1, after = -1;
	char old[BLOCK_SIZE], new[BLOCK_SIZE];
	ssize_t size;

	if (change->before != change->after)
		return true;
	TRY(before = discard_open_content(discard->top, change->path, change->before));
	TRY(after = discard_open_content(discard->upper, change->path, change->after));
	do {
		size = read(before, old, sizeof(old));
		if (size < 0 || read(after, new, sizeof(new)) != size ||
		    memcmp(old, new, (size_t)size) != 0)
			return true;
	} while (size > 0);
	return false;
}

static int list_directory(const struct discard *discard, const char *directory, bool opaque,
                          change_list *out);

/* Adds the removal of all in the workspace's `directory`, or only of what the upper layer lacks. */
static int list_removals(const struct discard *discard, const char *directory, bool all,
                         change_list *out)
{
	struct arena *arena = discard->project->arena;
	autoclosedir DIR *stream = files_list(discard->top, directory);
	const struct dirent *entry;

	if (!stream)
		return fail_errno("read %s", directory);
	while ((entry = dir_next(stream))) {
		const char *path = path_join(arena, directory, entry->d_name);
		const struct change removal = { path, mode_of(discard->top, path) };

		if (!all && faccessat(discard->upper, path, F_OK, AT_SYMLINK_NOFOLLOW) == 0)
			continue;
		if (S_ISDIR(removal.before))
			TRY(list_removals(discard, path, true, out));
		*LIST_APPEND(arena, *out) = removal;
	}
	return 0;
}

static int list_entry(const struct discard *discard, const char *path, bool opaque,
                      change_list *out)
{
	struct arena *arena = discard->project->arena;
	struct change change = { path, mode_of(discard->top, path), mode_of(discard->upper, path) };
	int changed;

	if (change.before && (change.before & S_IFMT) != (change.after & S_IFMT)) {
		if (S_ISDIR(change.before))
			TRY(list_removals(discard, path, true, out));
		*LIST_APPEND(arena, *out) = (struct change){ path, change.before };
		change.before = 0;
	}
	TRY(changed = differs(discard, &change));
	if (changed)
		*LIST_APPEND(arena, *out) = change;
	return S_ISDIR(change.after) ? list_directory(discard, path, opaque, out) : 0;
}

static int compare_names(const void *left, const void *right)
{
	return strcmp(*(const char *const *)left, *(const char *const *)right);
}

/* An opaque directory was removed and made again, so nothing of the old one shows below it. */
static int list_directory(const struct discard *discard, const char *directory, bool opaque,
                          change_list *out)
{
	struct arena *arena = discard->project->arena;
	autoclosedir DIR *stream = files_list(discard->upper, directory);
	const struct dirent *entry;
	string_list paths = {};
	char mark = 0;

	if (!stream)
		return fail_errno("read the sandbox's %s", directory);
	opaque |= fgetxattr(dirfd(stream), "user.overlay.opaque", &mark, 1) == 1 && mark == 'y';
	while ((entry = dir_next(stream)))
		if (*directory || !discard->project->git_dir || !streq(entry->d_name, ".git"))
			*LIST_APPEND(arena, paths) = path_join(arena, directory, entry->d_name);
	dir_close(&stream);
	stream = nullptr;
	if (opaque && *directory && S_ISDIR(mode_of(discard->top, directory)))
		TRY(list_removals(discard, directory, false, out));
	if (paths.count > 0)
		qsort(paths.items, paths.count, sizeof(*paths.items), compare_names);
	FOREACH (path, paths)
		TRY(list_entry(discard, *path, opaque && *directory, out));
	return 0;
}

int discard_list(const struct discard *discard, change_list *out)
{
	return list_directory(discard, "", false, out);
}

static int check_unchanged(const struct discard *discard, change_list changes)
{
	struct stat since, info;

	if (fstatat(discard->dir, SINCE, &since, 0) < 0)
		return fail_errno("examine %s", discard->directory);
	FOREACH (change, changes) {
		if (!change->before || S_ISDIR(change->before) ||
		    fstatat(discard->top, change->path, &info, AT_SYMLINK_NOFOLLOW) < 0)
			continue;
		if (info.st_ctim.tv_sec != since.st_ctim.tv_sec
		            ? info.st_ctim.tv_sec > since.st_ctim.tv_sec
		            : info.st_ctim.tv_nsec > since.st_ctim.tv_nsec)
			return fail(EBUSY,
			            "%s has changed outside too, so nothing was applied: move "
			            "it aside, or take what you want from --diff",
			            change->path);
	}
	return 0;
}

static int apply(const struct discard *discard, const struct change *change)
{
	const mode_t permissions = change->after & 0777;
	const char *name, *target;
	autoclose int parent = files_parent(discard->top, change->path, false, &name);
	autoclose int content = -1;

	TRY(parent);
	if (!change->after)
		return files_remove(parent, name);
	if (S_ISLNK(change->after)) {
		target = files_link_target(discard->project->arena, discard->upper, change->path);
		return target ? files_refresh_link(parent, name, target)
		              : fail_errno("read the link");
	}
	if (S_ISREG(change->after)) {
		TRY(content = discard_open_content(discard->upper, change->path, change->after));
		TRY(files_install(content, parent, name, permissions));
	} else if (!change->before && mkdirat(parent, name, 0700) < 0) {
		return fail_errno("create the directory");
	}
	/* A directory still has to be filled. */
	if (fchmodat(parent, name, permissions | (content < 0 ? S_IRWXU : 0), AT_SYMLINK_NOFOLLOW) <
	    0)
		return fail_errno("set the mode");
	return 0;
}

int discard_apply(const struct discard *discard, change_list changes)
{
	TRY(check_unchanged(discard, changes));
	FOREACH (change, changes) {
		const int result = apply(discard, change);

		if (result < 0)
			return fail_within(result, "%s", change->path);
	}
	return 0;
}

/* By way of another name, so that an interrupted removal leaves no half of the changes. */
int discard_drop(const struct discard *discard)
{
	const int dir = discard->project->dir;

	TRY(files_remove(dir, DIRECTORY ".dropped"));
	if (renameat(dir, DIRECTORY, dir, DIRECTORY ".dropped") < 0)
		return fail_errno("remove %s", discard->directory);
	return files_remove(dir, DIRECTORY ".dropped");
}
