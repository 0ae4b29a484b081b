#include "sandbox/git_transfer.h"

#include <stdio.h>

#include "base/error.h"
#include "sandbox/files.h"
#include "sandbox/git_parts.h"
#include "sandbox/settings.h"

enum {
	MAX_REF_SIZE = 4096
};

bool git_is_ref(const char *path)
{
	return text_after(path, "refs/") || streq(path, "HEAD");
}

bool git_is_inward_only(const char *path)
{
	return settings_match("hooks hooks/* info/*", path);
}

uint64_t git_stamp(int root, const char *path)
{
	struct stat info;

	if (fstatat(root, path, &info, AT_SYMLINK_NOFOLLOW) < 0)
		return STAMP_ABSENT;
	return S_ISREG(info.st_mode) || (S_ISLNK(info.st_mode) && git_is_inward_only(path))
	               ? stamp_of_content(&info)
	               : STAMP_ABSENT;
}

/* With a HEAD that it cannot read, git would look for its directory among the workspace's files. */
static bool is_valid_ref(int fd)
{
	char text[MAX_REF_SIZE] = "";
	const ssize_t size = pread(fd, text, sizeof(text) - 1, 0);
	const char *target = text_after(text, "ref: refs/");
	const size_t digits = strspn(text, "0123456789abcdef");

	if (size <= 0 || strlen(text) != (size_t)size || strchr(text, '\n') != text + size - 1)
		return false;
	return target ? !strstr(target, "..")
	              : (digits == 40 || digits == 64) && text[digits] == '\n';
}

/* Fails with -EAGAIN if the file is no longer the one that has this stamp. */
static int open_source(const struct git *git, int root, const char *path, uint64_t stamp,
                       enum side from)
{
	struct stat info;
	autoclose int fd = files_open(root, path, &info);

	if (fd == -ENOENT || (fd >= 0 && stamp_of_content(&info) != stamp))
		return fail(EAGAIN, "it is being changed");
	TRY(fd);
	if (from == OWN && git_is_ref(path) && !is_valid_ref(fd))
		return fail(EINVAL, "it is not a ref");
	return streq(path, "index") ? git_convert_index(git, fd, from == HOST) : fd_take(&fd);
}

/* Makes the lock file, with the content of `source` unless that is negative. */
static int take_lock(int parent, const char *lock, int source, mode_t mode)
{
	autoclose int fd = openat(parent, lock, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
	int result;

	if (fd < 0)
		return errno == EEXIST ? fail(EAGAIN, "git has locked it") : fail_errno("lock it");
	result = source < 0 ? 0 : files_copy(source, fd);
	if (result < 0)
		unlinkat(parent, lock, 0);
	return result;
}

/* An index is large, and whoever can write it in place could as well have it flow back. */
static bool link_index(const struct git *git, int source, int parent, const char *lock)
{
	autofree char *self = xasprintf("/proc/self/fd/%d", source);

	return !git->holds_back && linkat(AT_FDCWD, self, parent, lock, AT_SYMLINK_FOLLOW) == 0;
}

/* Replaces `path`, which must still have `*stamp`, by `source`; or with none, removes it. */
static int replace(const struct git *git, int root, const char *path, int source, uint64_t *stamp)
{
	const bool inward = root == git->own;
	const char *name;
	autoclose int parent = files_parent(root, path, true, &name);
	autofree char *lock = xasprintf("%s.lock", name);
	uint64_t fresh = STAMP_ABSENT;
	struct stat info = { 0 };
	int result = 0;

	TRY(parent);
	if (inward && source >= 0 && fstat(source, &info) < 0)
		return fail_errno("examine it");
	if (!(inward && source >= 0 && streq(path, "index") &&
	      link_index(git, source, parent, lock)))
		TRY(take_lock(parent, lock, source, 0666 | (info.st_mode & 0111)));
	if (git_stamp(root, path) != *stamp) {
		result = fail(EAGAIN, "it is being changed");
	} else if (source < 0) {
		unlinkat(parent, name, 0);
	} else {
		fresh = git_stamp(parent, lock);
		unlinkat(parent, name, AT_REMOVEDIR);
		if (renameat(parent, lock, parent, name) < 0)
			result = fail_errno("replace it");
	}
	/* A rename between two links of one file leaves both. */
	if (result < 0 || source < 0 || (inward && git_stamp(parent, lock) == fresh))
		unlinkat(parent, lock, 0);
	if (result == 0)
		*stamp = fresh;
	return result;
}

/* As git does, so that a branch can take the name of a directory that is no longer needed. */
static void remove_empty_parents(const struct git *git, int root, const char *path)
{
	char *directory = arena_printf(git->project->arena, "%s", path);

	while (settings_match("refs/*/*/* logs/refs/*/*/*", directory)) {
		autoclose int parent = -1;
		const char *name;

		*strrchr(directory, '/') = '\0';
		parent = files_parent(root, directory, false, &name);
		if (parent < 0 || unlinkat(parent, name, AT_REMOVEDIR) < 0)
			return;
	}
}

int git_transfer(const struct git *git, const int roots[2], struct ledger_entry *now,
                 enum side from)
{
	const enum side to = from == HOST ? OWN : HOST;
	const char *target =
		from == HOST ? files_link_target(git->project->arena, roots[HOST], now->path)
			     : NULL;
	autoclose int source = -1;

	if (target && now->stamps[HOST] != STAMP_ABSENT) {
		TRY(files_refresh_link(roots[OWN], now->path, target));
		now->stamps[OWN] = git_stamp(roots[OWN], now->path);
		return 0;
	}
	if (now->stamps[from] != STAMP_ABSENT)
		TRY(source = open_source(git, roots[from], now->path, now->stamps[from], from));
	else if (now->stamps[to] == STAMP_ABSENT)
		return 0;
	TRY(replace(git, roots[to], now->path, source, &now->stamps[to]));
	if (source < 0)
		remove_empty_parents(git, roots[to], now->path);
	return 0;
}

int git_transfer_as(const struct git *git, const struct ledger_entry *now, const char *name)
{
	autoclose int source = open_source(git, git->own, now->path, now->stamps[OWN], OWN);

	TRY(source);
	return replace(git, git->common, name, source, &(uint64_t){ STAMP_ABSENT });
}
