#include "sandbox/git_transfer.h"

#include <stdio.h>
#include <time.h>

#include "base/error.h"
#include "base/log.h"
#include "sandbox/files.h"
#include "sandbox/git_parts.h"
#include "sandbox/words.h"

enum {
	MAX_REF_SIZE = 4096
};

bool git_is_ref(const char *path)
{
	return text_after(path, "refs/") || streq(path, "HEAD");
}

bool git_is_inward_only(const char *path)
{
	return words_match("hooks hooks/* info/* refs/replace/*", path);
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

/* What follows the name of an object at the start of `text`, or nullptr if there is none. */
static const char *after_object(const char *text)
{
	const size_t digits = strspn(text, "0123456789abcdef");

	return digits == 40 || digits == 64 ? text + digits : nullptr;
}

/* With a HEAD that it cannot read, git would look for its directory among the workspace's files. */
static bool is_valid_ref(const char *text)
{
	const char *target = text_after(text, "ref: refs/"), *end = strchr(text, '\n');

	return end && !end[1] && (target ? !strstr(target, "..") : after_object(text) == end);
}

/* A file of our own, so that what is written is what was checked. */
static int checked_ref(const char *text)
{
	return is_valid_ref(text) ? fd_in_memory(text, strlen(text))
	                          : fail(EINVAL, "it is not a ref");
}

/* Adds the packed refs that only flow in, or else the others. Git does without all other lines. */
static int copy_packed(char **end, char *text, bool inward_only)
{
	for (const char *line; (line = strsep(&text, "\n"));) {
		const char *name = after_object(line);

		if (strchr("#^", *line))
			continue;
		if (!name || !text_after(name, " refs/") || words_match("*..* *//* */.* */", name))
			return fail(EINVAL, "it has a line that is not a ref");
		if (git_is_inward_only(name + 1) == inward_only)
			*end = stpcpy(stpcpy(*end, line), "\n");
	}
	return 0;
}

static int checked_packed_refs(const struct git *git, int fd)
{
	autoarena struct arena arena = {};
	struct buffer own, host = {};
	const int result = files_read(&arena, git->common, "packed-refs", &host);
	char *text, *end;

	TRY(result == -ENOENT ? 0 : result);
	TRY(fd_read_all(&arena, fd, FILES_MAX_SIZE, &own));
	text = end = arena_alloc(&arena, own.size + host.size + sizeof("\n\n"), 1);
	TRY(copy_packed(&end, own.data, false));
	TRY(copy_packed(&end, host.data, true));
	return fd_in_memory(text, strlen(text));
}

/* Fails with -EAGAIN if the file is no longer the one that has this stamp. */
static int open_source(const struct git *git, int root, const char *path, uint64_t stamp,
                       enum side from)
{
	char text[MAX_REF_SIZE] = "";
	struct stat info;
	autoclose int fd = files_open(root, path, &info);

	if (fd == -ENOENT || (fd >= 0 && stamp_of_content(&info) != stamp))
		return fail(EAGAIN, "it is being changed");
	TRY(fd);
	if (from == OWN && streq(path, "packed-refs"))
		return checked_packed_refs(git, fd);
	if (from == OWN && git_is_ref(path))
		return read(fd, text, sizeof(text) - 1) < 0 ? fail_errno("read")
		                                            : checked_ref(text);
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

/* Replaces `path`, which must still have `*stamp`, by `source`; or with none, removes it. */
static int replace(const struct git *git, int root, const char *path, int source, uint64_t *stamp)
{
	const bool inward = root == git->own;
	const char *name;
	autoclose int parent = files_parent(root, path, true, &name);
	autofree char *lock = xasprintf("%s.lock", name);
	uint64_t fresh = STAMP_ABSENT;
	struct stat info = {};
	int result = 0;

	TRY(parent);
	if (inward && source >= 0 && fstat(source, &info) < 0)
		return fail_errno("examine it");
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
	if (result < 0 || source < 0)
		unlinkat(parent, lock, 0);
	if (result == 0)
		*stamp = fresh;
	return result;
}

/* As git does, so that a branch can take the name of a directory that is no longer needed. */
static void remove_empty_parents(const struct git *git, int root, const char *path)
{
	char *directory = arena_printf(git->project->arena, "%s", path);

	while (words_match("refs/*/*/* logs/refs/*/*/*", directory)) {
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
			     : nullptr;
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

int git_rescue(const struct git *git, const char *ref, const char *text)
{
	const char *name = arena_printf(git->project->arena, "refs/agentbox/%s-%lld",
	                                ref + strlen("refs/"), (long long)time(nullptr));
	autoclose int source = checked_ref(text);

	TRY(source);
	if (strstr(name, "/."))
		return fail(EINVAL, "it is not a ref");
	TRY(replace(git, git->common, name, source, &(uint64_t){ git_stamp(git->common, name) }));
	log_warning("%s was also changed outside, so the sandbox's is kept as %s", ref, name);
	return 0;
}

/* Whether the host's packed-refs has a line that ends so. */
static bool is_packed(struct buffer packed, const char *end)
{
	autofree char *line = xasprintf("%s\n", end);

	return packed.data && strstr(packed.data, line);
}

int git_rescue_packed(const struct git *git)
{
	struct arena *arena = git->project->arena;
	struct buffer own = {}, host = {};

	(void)!files_read(arena, git->own, "packed-refs", &own);
	(void)!files_read(arena, git->common, "packed-refs", &host);
	for (char *rest = own.data, *line; (line = strsep(&rest, "\n"));) {
		const char *ref = strchr(line, ' ');

		if (ref && words_match("refs/heads/* refs/stash", ref + 1) &&
		    !is_packed(host, line))
			TRY(git_rescue(git, ref + 1,
			               arena_printf(arena, "%.*s\n", (int)(ref - line), line)));
	}
	return 0;
}

bool git_would_lose_packed(const struct git *git, const char *ref, const char *text)
{
	struct arena *arena = git->project->arena;
	const char *value = arena_strndup(arena, text, strspn(text, "0123456789abcdef"));
	struct buffer host = {};

	(void)!files_read(arena, git->common, "packed-refs", &host);
	return is_packed(host, arena_printf(arena, " %s", ref)) &&
	       git_run(git, nullptr,
	               (const char *[]){ "merge-base", "--is-ancestor", ref, value, nullptr },
	               nullptr, nullptr) < 0;
}
