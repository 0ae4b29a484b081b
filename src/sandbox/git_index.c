/*
 * A hidden file that git tracks would show as emptied. So the private index marks it skip-worktree,
 * and the marks that were made here are taken off again on the way out.
 */
#include <sys/mman.h>

#include "base/error.h"
#include "sandbox/files.h"
#include "sandbox/git_parts.h"
#include "sandbox/ledger.h"

#define DRAFT "index-draft"
#define MARKS "index-marks"

enum {
	VERSION_AT = 7, /* the last byte of a number in network order */
	SHARES_PREFIXES = 4
};

/* Spares most starts the two runs of git. */
static bool may_track(int index, string_list paths)
{
	struct stat info;
	bool found;
	char *data;

	if (paths.count == 0 || fstat(index, &info) < 0 || info.st_size <= VERSION_AT)
		return false;
	data = mmap(NULL, (size_t)info.st_size, PROT_READ, MAP_PRIVATE | MAP_POPULATE, index, 0);
	if (data == MAP_FAILED)
		return true;
	found = data[VERSION_AT] >= SHARES_PREFIXES;
	FOREACH (path, paths) {
		autofree char *below = xasprintf("%s/", *path);

		found = found || memmem(data, (size_t)info.st_size, *path, strlen(*path) + 1) ||
		        memmem(data, (size_t)info.st_size, below, strlen(below));
	}
	munmap(data, (size_t)info.st_size);
	return found;
}

static string_list command(struct arena *arena, const char *const *words, string_list paths)
{
	string_list all = { 0 };

	for (; *words; words++)
		*LIST_APPEND(arena, all) = *words;
	FOREACH (path, paths)
		*LIST_APPEND(arena, all) = *path;
	return all;
}

/* Changes the mark of each entry at or below `paths` that needs it, and lists those. */
static int mark(const struct git *git, string_list paths, bool skip, ledger *changed)
{
	struct arena *arena = git->project->arena;
	const char *draft = path_join(arena, git->store, DRAFT);
	const char *const list[] = { "ls-files", "-t", "-z", "--", NULL };
	const char *const update[] = { "update-index",
		                       skip ? "--skip-worktree" : "--no-skip-worktree", "--",
		                       NULL };
	string_list entries = { 0 };
	struct buffer out;

	TRY(git_run(git, draft, command(arena, list, paths).items, NULL, &out));
	for (const char *line = out.data; line < out.data + out.size; line += strlen(line) + 1) {
		const char *path = text_after(line, skip ? "H " : "S ");

		if (!path)
			continue;
		*LIST_APPEND(arena, entries) = path;
		*LIST_APPEND(arena, *changed) = (struct ledger_entry){ path };
	}
	return entries.count == 0
	               ? 0
	               : git_run(git, draft, command(arena, update, entries).items, NULL, NULL);
}

int git_convert_index(const struct git *git, int from, bool inward)
{
	struct arena *arena = git->project->arena;
	const ledger marks = ledger_load(arena, git->store_fd, MARKS);
	string_list paths = inward ? git->hidden : (string_list){ 0 };
	ledger changed = { 0 };
	struct stat info;

	if (!inward)
		FOREACH (entry, marks)
			*LIST_APPEND(arena, paths) = entry->path;
	if (inward ? may_track(from, paths) : paths.count > 0) {
		TRY(files_install(from, git->store_fd, DRAFT, 0600));
		TRY(mark(git, paths, inward, &changed));
	}
	if (inward && (marks.count > 0 || changed.count > 0))
		TRY(ledger_save(git->store_fd, MARKS, changed));
	if (changed.count > 0)
		return files_open(git->store_fd, DRAFT, &info);
	from = fcntl(from, F_DUPFD_CLOEXEC, 0);
	return from < 0 ? fail_errno("duplicate a descriptor") : from;
}
