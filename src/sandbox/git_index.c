/*
 * A hidden file that git tracks would show as emptied. So the private index marks it skip-worktree,
 * and the marks that were made here are taken off again on the way out.
 */
#include <sys/mman.h>

#include "base/error.h"
#include "sandbox/files.h"
#include "sandbox/git_parts.h"
#include "sandbox/ledger.h"
#include "sandbox/words.h"

#define DRAFT "index-draft"
#define GIVEN "index-given"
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
	data = mmap(nullptr, (size_t)info.st_size, PROT_READ, MAP_PRIVATE | MAP_POPULATE, index, 0);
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

static string_list command(struct arena *arena, const char *words, string_list paths)
{
	string_list all = words_split(arena, words, " ");

	FOREACH (path, paths)
		*LIST_APPEND(arena, all) = *path;
	return all;
}

/*
 * Changes the mark of each entry at or below `paths` that needs it, and lists those. A mark is
 * taken off by entering the file anew, so that git forgets how it looked and reads it again.
 */
static int mark(const struct git *git, string_list paths, bool skip, ledger *changed)
{
	struct arena *arena = git->project->arena;
	const char *draft = path_join(arena, git->store, DRAFT);
	const char *update = skip ? "update-index --skip-worktree --" : "update-index";
	string_list words = {};
	struct buffer out;
	struct stat info;

	TRY(git_run(git, draft, command(arena, "ls-files --stage -t -z --", paths).items, nullptr,
	            &out));
	for (char *line = out.data, *end; line < out.data + out.size; line = end + 1) {
		const char *tag, *mode, *object;

		end = strchr(line, '\0');
		tag = strsep(&line, " ");
		mode = strsep(&line, " ");
		object = strsep(&line, " ");
		strsep(&line, "\t");
		if (!line || !streq(tag, skip ? "H" : "S"))
			continue;
		if (!skip)
			*LIST_APPEND(arena, words) = "--cacheinfo";
		*LIST_APPEND(arena, words) =
			skip ? line : arena_printf(arena, "%s,%s,%s", mode, object, line);
		*LIST_APPEND(arena, *changed) = (struct ledger_entry){ line };
	}
	if (words.count == 0)
		return 0;
	if (stat(draft, &info) < 0)
		return fail_errno("examine %s", draft);
	TRY(git_run(git, draft, command(arena, update, words).items, nullptr, nullptr));
	/* By its time, git tells which files may have changed again right after it looked. */
	if (utimensat(AT_FDCWD, draft, (struct timespec[]){ info.st_atim, info.st_mtim }, 0) < 0)
		return fail_errno("set the time of %s", draft);
	return 0;
}

static int list_entries(const struct git *git, const char *index, struct buffer *out)
{
	return git_run(git, path_join(git->project->arena, git->store, index),
	               (const char *[]){ "ls-files", "--stage", "-z", nullptr }, nullptr, out);
}

/* Git checks a path when it adds one, and trusts those that it reads: a checkout writes them. */
static int check_paths(const struct git *git)
{
	struct buffer out;

	if (list_entries(git, DRAFT, &out) < 0)
		return fail_within(-EINVAL, "it cannot be read");
	for (char *line = out.data, *end; line < out.data + out.size; line = end + 1) {
		char *rest = strchrnul(line, '\t');

		end = strchr(line, '\0');
		rest += *rest != '\0';
		for (const char *name; (name = strsep(&rest, "/"));)
			if (!*name || words_match(". .. .git .git[.:] .git::* git~1", name))
				return fail(EINVAL,
				            "it has a path that leads out of the work tree");
	}
	return 0;
}

static int convert_outward(const struct git *git, int from, ledger marks)
{
	string_list paths = {};
	struct stat info;

	FOREACH (entry, marks)
		*LIST_APPEND(git->project->arena, paths) = entry->path;
	/* A copy, which the sandbox cannot change once it has been checked. */
	TRY(files_install(from, git->store_fd, DRAFT, 0600));
	TRY(check_paths(git));
	if (paths.count > 0)
		TRY(mark(git, paths, false, &(ledger){}));
	return files_open(git->store_fd, DRAFT, &info);
}

int git_convert_index(const struct git *git, int from, bool inward)
{
	const ledger marks = ledger_load(git->project->arena, git->store_fd, MARKS);
	ledger changed = {};
	struct stat info;

	if (!inward)
		return convert_outward(git, from, marks);
	if (git->holds_back)
		TRY(files_install(from, git->store_fd, GIVEN, 0600));
	if (may_track(from, git->hidden)) {
		TRY(files_install(from, git->store_fd, DRAFT, 0600));
		TRY(mark(git, git->hidden, true, &changed));
	}
	if (marks.count > 0 || changed.count > 0)
		TRY(ledger_save(git->store_fd, MARKS, changed));
	if (changed.count > 0)
		return files_open(git->store_fd, DRAFT, &info);
	from = fcntl(from, F_DUPFD_CLOEXEC, 0);
	return from < 0 ? fail_errno("duplicate a descriptor") : from;
}

bool git_index_is_as_given(const struct git *git, int dir)
{
	struct buffer given, present;
	struct stat info;
	autoclose int index = -1;

	if (faccessat(git->store_fd, GIVEN, F_OK, 0) < 0)
		return false;
	index = files_open(dir, "index", &info);
	return index >= 0 && files_install(index, git->store_fd, DRAFT, 0600) == 0 &&
	       list_entries(git, GIVEN, &given) == 0 && list_entries(git, DRAFT, &present) == 0 &&
	       given.size == present.size && memcmp(given.data, present.data, given.size) == 0;
}
