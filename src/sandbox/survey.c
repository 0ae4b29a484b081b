/*
 * One ledger is kept for each set of patterns: what was found, and then every directory. A
 * directory's stamp changes whenever a name in it comes or goes.
 */
#include "sandbox/survey.h"

#include <fnmatch.h>
#include <inttypes.h>

#include "base/beneath.h"
#include "base/error.h"
#include "base/log.h"
#include "sandbox/files.h"

#define PACKAGES "/node_modules/"

enum {
	MAX_DIRECTORIES = 1000 * 1000
};

/* An entry's second stamp. The first is the file's stamp, or if it is hidden its identity. */
enum kind {
	WATCHED,
	HIDDEN,
	CLOSED, /* a directory that its owner could open again inside, and so is hidden whole */
	DIRECTORY,
};

/*
 * Each ends a watched path. With a final slash, it is a directory in which all is watched. A link
 * in place of a directory on the way is watched too, so those have entries of their own.
 */
static const char *const watched_paths[] = {
	"/.git",
	"/.envrc",
	"/.githooks/",
	"/.husky/",
	"/.pre-commit-config.yaml",
	"/lefthook.yml",
	"/mise.toml",
	"/.mise.toml",
	"/.vscode/",
	"/.zed/",
	"/.devcontainer/",
	"/.idea",
	"/.idea/runConfigurations/",
	"/.dir-locals.el",
	"/.exrc",
	"/.nvim.lua",
	"/.cargo",
	"/.cargo/config",
	"/.cargo/config.toml",
	"/.mcp.json",
	"/.claude",
	"/.claude/settings.json",
	"/.claude/settings.local.json",
	"/.claude/hooks/",
	"/.cursor",
	"/.cursor/mcp.json",
};

struct walk {
	struct survey *survey;
	struct arena *arena;
	int top;
	ledger_filter *except; /* directories that are taken to be unchanged */
	ledger known, fresh;   /* directories */
	ledger lost;           /* hidden files that are no longer where they were */
};

bool survey_hides(const struct ledger_entry *entry)
{
	return entry->stamps[1] != WATCHED;
}

/* In these three, `path` starts with a slash. */
static bool is_hidden(const struct survey *survey, const char *path, const char *name,
                      unsigned char type)
{
	FOREACH (pattern, survey->patterns)
		if (fnmatch(*pattern, **pattern == '/' ? path : name, FNM_PATHNAME) == 0)
			return true;
	/* A directory of that name is a Python environment. */
	if (type == DT_DIR || !text_after(name, ".env"))
		return false;
	return streq(name, ".env") ||
	       (name[strlen(".env")] == '.' &&
	        !text_has_word(".example .sample .template .dist", " ", strrchr(name, '.')));
}

bool survey_would_hide(const struct survey *survey, const char *path, unsigned char type)
{
	return is_hidden(survey, path, basename(path), type);
}

static bool is_watched(const struct survey *survey, const char *path, const char *name)
{
	const size_t length = strlen(path);

	if (strstr(path, "/.git/"))
		return strstr(path, "/hooks/")
		               ? !strstr(name, ".sample")
		               : text_has_word("config config.worktree commondir hooks", " ", name);
	FOREACH (other, survey->also_watched)
		if (path_is_within(path + 1, *other))
			return true;
	FOREACH_IN_TABLE (end, watched_paths) {
		const size_t whole = strlen(*end), size = whole - ((*end)[whole - 1] == '/');

		if ((size < whole && strstr(path, *end)) ||
		    (size <= length && memcmp(path + length - size, *end, size) == 0))
			return true;
	}
	return false;
}

static bool is_skipped(const struct walk *walk, const char *path, const char *name)
{
	const struct survey *survey = walk->survey;

	if (strstr(path, "/.git/"))
		return walk->lost.count == 0 && text_has_word("objects refs logs lfs", " ", name);
	return (survey->project->git_dir && streq(path, "/.git")) ||
	       (streq(survey->project->top, "/") && text_has_word("/proc /sys /dev", " ", path));
}

static void add(struct walk *walk, ledger *list, const char *path, uint64_t stamp, enum kind kind)
{
	*LIST_APPEND(walk->arena, *list) =
		(struct ledger_entry){ arena_strndup(walk->arena, path, strlen(path)),
		                       { stamp, kind } };
}

/* Git takes any directory with a HEAD, objects and refs for a repository. */
static bool steers_bare_repository(const struct walk *walk, const char *path, const char *name)
{
	const size_t length = (size_t)(name - path);
	const bool is_hook = length >= strlen("/hooks/") &&
	                     text_after(name - strlen("/hooks/"), "/hooks/") &&
	                     !strstr(name, ".sample");
	autofree char *head = nullptr;

	if (!is_hook && !text_has_word("config commondir", " ", name))
		return false;
	head = xasprintf(".%.*s%sHEAD", (int)length, path, is_hook ? "../" : "");
	return stamp_of_identity(walk->top, head) != 0;
}

/* A covered file cannot be renamed, but its directory can. */
static bool is_lost(const struct walk *walk, const char *path, const char *name)
{
	FOREACH (entry, walk->lost)
		if (streq(basename(entry->path), name) &&
		    entry->stamps[0] == stamp_of_identity(walk->top, path + 1))
			return true;
	return false;
}

static void classify(struct walk *walk, const char *path, const char *name, unsigned char type)
{
	struct survey *survey = walk->survey;
	/* Packages bring example files of every kind, but only a repository there does any harm. */
	const bool counts =
		!strstr(path, PACKAGES) || strstr(path, "/.git/") || streq(name, ".git");

	if (type == DT_DIR && is_skipped(walk, path, name))
		return;
	if (is_hidden(survey, path, name, counts ? type : DT_DIR) || is_lost(walk, path, name))
		add(walk, &survey->found, path + 1, stamp_of_identity(walk->top, path + 1), HIDDEN);
	else if (type != DT_DIR && counts &&
	         (is_watched(survey, path, name) || steers_bare_repository(walk, path, name)))
		add(walk, &survey->found, path + 1, 0, WATCHED);
	else if (type == DT_DIR && !ledger_find(walk->known, path + 1))
		add(walk, &walk->fresh, path + 1, STAMP_UNSURE, DIRECTORY);
}

/* Returns the directory's stamp. */
static uint64_t read_directory(struct walk *walk, const char *directory)
{
	autoclosedir DIR *stream = files_list(walk->top, directory);
	const bool is_closed = !stream && errno != ENOENT && errno != ENOTDIR && errno != ELOOP;
	const uint64_t stamp = stream ? stamp_to_keep(dirfd(stream), "", 0) : STAMP_ABSENT;
	autofree char *path = allocated(malloc(strlen(directory) + NAME_MAX + 3));
	char *name = stpcpy(stpcpy(stpcpy(path, "/"), directory), *directory ? "/" : "");
	const struct dirent *entry;

	if (is_closed) {
		add(walk, &walk->survey->found, directory, 0, CLOSED);
		return STAMP_UNSURE;
	}
	while (stream && (entry = dir_next(stream))) {
		stpcpy(name, entry->d_name);
		classify(walk, path, name, files_type(stream, entry));
	}
	return stamp;
}

static void read_marked(struct walk *walk, const ledger *directories)
{
	/* By index, as reading adds to the fresh ones. */
	for (size_t i = 0; i < directories->count && i <= MAX_DIRECTORIES; i++)
		if (directories->items[i].stamps[0] == STAMP_UNSURE) {
			const uint64_t stamp = read_directory(walk, directories->items[i].path);

			directories->items[i].stamps[0] = stamp;
		}
}

/* Takes up what was found and is still there. Returns whether that is all of it. */
static bool recall(struct walk *walk, ledger kept)
{
	ledger *found = &walk->survey->found;
	size_t count = 0;

	*found = (ledger){};
	for (; count < kept.count && kept.items[count].stamps[1] != DIRECTORY; count++) {
		const struct ledger_entry *entry = &kept.items[count];
		const enum kind kind = (enum kind)entry->stamps[1];
		const uint64_t identity = stamp_of_identity(walk->top, entry->path);

		/* A closed directory is tried again. */
		if (kind != CLOSED && identity != STAMP_ABSENT)
			add(walk, found, entry->path, kind == HIDDEN ? identity : 0, kind);
		else if (kind == HIDDEN)
			*LIST_APPEND(walk->arena, walk->lost) = *entry;
	}
	/* A lost file may be anywhere, so then all is read again. */
	if (walk->lost.count == 0 && count < kept.count)
		walk->known = (ledger){ kept.items + count, kept.count - count };
	return found->count == count;
}

static void add_present(struct walk *walk, ledger *list, ledger directories)
{
	FOREACH (directory, directories)
		if (directory->stamps[0] != STAMP_ABSENT)
			*LIST_APPEND(walk->arena, *list) = *directory;
}

static int save(struct walk *walk, const char *name)
{
	const struct survey *survey = walk->survey;
	ledger all = {}, directories = {};

	add_present(walk, &directories, walk->known);
	add_present(walk, &directories, walk->fresh);
	if (walk->fresh.count > 0)
		ledger_sort(&directories);
	FOREACH (entry, survey->found)
		*LIST_APPEND(walk->arena, all) = *entry;
	add_present(walk, &all, directories);
	return ledger_save(survey->project->dir, name, all);
}

static const char *ledger_name(const struct survey *survey, const char *part)
{
	uint64_t key = hash_text(survey->project->git_dir != nullptr, PACKAGE_VERSION);

	key = hash_texts(hash_texts(key, survey->patterns), survey->also_watched);
	return arena_printf(survey->project->arena, "survey-%016" PRIx64 ".%s", key, part);
}

static int walk_changes(struct walk *walk)
{
	struct survey *survey = walk->survey;
	const char *name = ledger_name(survey, "tree");
	const bool is_whole = recall(walk, ledger_load(walk->arena, survey->project->dir, name));

	if (walk->known.count == 0)
		add(walk, &walk->fresh, "", STAMP_UNSURE, DIRECTORY);
	else if (!ledger_mark_stale(walk->top, walk->known, walk->except) && is_whole)
		return 0;
	read_marked(walk, &walk->known);
	read_marked(walk, &walk->fresh);
	if (walk->fresh.count > MAX_DIRECTORIES)
		return fail(E2BIG, "%s has more than %d directories", survey->project->top,
		            MAX_DIRECTORIES);
	ledger_sort(&survey->found);
	return save(walk, name);
}

static int update(struct survey *survey, ledger_filter *except)
{
	const struct project *project = survey->project;
	autoclose int top = open(project->top, O_PATH | O_DIRECTORY | O_CLOEXEC);
	struct walk walk = { survey, project->arena, top, except };

	if (top < 0)
		return fail_errno("open %s", project->top);
	TRY(walk_changes(&walk));
	/* A link has changed if either it or its target has. */
	FOREACH (entry, survey->found)
		if (!survey_hides(entry))
			entry->stamps[0] = stamp_of_path(top, entry->path, AT_SYMLINK_NOFOLLOW) +
			                   2 * stamp_of_path(top, entry->path, 0);
	return 0;
}

int survey_update(struct survey *survey)
{
	return update(survey, nullptr);
}

static int report(struct survey *survey, ledger before)
{
	TRY(survey_update(survey));
	FOREACH (entry, survey->found) {
		const struct ledger_entry *old = ledger_find(before, entry->path);

		if (entry->stamps[1] == CLOSED && !old)
			log_warning("%s can no longer be read, so it was not checked", entry->path);
		if (survey_hides(entry) || (old && old->stamps[0] == entry->stamps[0]))
			continue;
		log_warning("%s %s, and other tools run it: read it first", entry->path,
		            old ? "has changed" : "is new");
	}
	return 0;
}

int survey_report(struct survey *survey)
{
	return report(survey, survey->found);
}

int survey_remember(const struct survey *survey)
{
	const char *name = ledger_name(survey, "before");

	return faccessat(survey->project->dir, name, F_OK, 0) == 0
	               ? 0
	               : ledger_save(survey->project->dir, name, survey->found);
}

void survey_forget(const struct survey *survey)
{
	if (project_is_alone(survey->project))
		unlinkat(survey->project->dir, ledger_name(survey, "before"), 0);
}

static bool is_in_package(const char *directory)
{
	return strstr(directory, PACKAGES) || text_after(directory, &PACKAGES[1]);
}

int survey_begin(struct survey *survey)
{
	const struct project *project = survey->project;
	const char *name = ledger_name(survey, "before");

	/* Packages can be most of a workspace, and only a pattern hides anything among them. */
	if (faccessat(project->dir, name, F_OK, 0) < 0 || !project_is_alone(project))
		return update(survey, survey->patterns.count == 0 ? is_in_package : nullptr);
	TRY(report(survey, ledger_load(project->arena, project->dir, name)));
	survey_forget(survey);
	return 0;
}
