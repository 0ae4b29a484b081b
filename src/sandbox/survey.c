/*
 * Three ledgers are kept for each set of patterns: what was found, the directories nearest the top,
 * and the other directories. A directory's stamp changes whenever a name in it comes or goes.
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
	NEAR_DIRECTORIES = 128,
	MAX_DIRECTORIES = 1000 * 1000
};

/* The second stamp of what is found. The first is a file's stamp, or if hidden its identity. */
enum kind {
	WATCHED,
	HIDDEN,
	CLOSED, /* a directory that its owner could open again inside, and so is hidden whole */
};

/* Each ends a watched path. With a final slash, it is a directory in which all is watched. */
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
	"/.idea/runConfigurations/",
	"/.dir-locals.el",
	"/.exrc",
	"/.nvim.lua",
	"/.cargo/config.toml",
	"/.mcp.json",
	"/.claude/settings.json",
	"/.claude/settings.local.json",
	"/.claude/hooks/",
	"/.cursor/mcp.json",
};

struct walk {
	struct survey *survey;
	struct arena *arena;
	int top;
	ledger_filter *except; /* directories that are taken to be unchanged */
	ledger near, far, fresh;
	ledger lost; /* hidden files that are no longer where they were */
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
	autofree char *head = NULL;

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
	else if (type == DT_DIR && !ledger_find(walk->near, path + 1) &&
	         !ledger_find(walk->far, path + 1))
		add(walk, &walk->fresh, path + 1, STAMP_UNSURE, 0);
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

/* Reads the marked directories, and returns whether one of them is gone. */
static bool read_marked(struct walk *walk, const ledger *directories)
{
	bool lost = false;

	/* By index, as reading adds to the fresh ones. */
	for (size_t i = 0; i < directories->count && i <= MAX_DIRECTORIES; i++)
		if (directories->items[i].stamps[0] == STAMP_UNSURE) {
			const uint64_t stamp = read_directory(walk, directories->items[i].path);

			directories->items[i].stamps[0] = stamp;
			lost |= stamp == STAMP_ABSENT;
		}
	return lost;
}

/* Deals the directories out again, so that the near ones are the nearest. */
static void regroup(struct walk *walk)
{
	const ledger parts[] = { walk->near, walk->far, walk->fresh };
	ledger all = { 0 };

	FOREACH_IN_TABLE (part, parts)
		FOREACH (directory, *part)
			if (directory->stamps[0] != STAMP_ABSENT)
				*LIST_APPEND(walk->arena, all) = *directory;
	ledger_sort(&all);
	walk->near =
		(ledger){ all.items, all.count < NEAR_DIRECTORIES ? all.count : NEAR_DIRECTORIES };
	walk->far = (ledger){ all.items + walk->near.count, all.count - walk->near.count };
}

/* Drops what is no longer there. Returns whether a closed directory has to be tried again. */
static bool drop_missing(struct walk *walk)
{
	ledger *found = &walk->survey->found;
	bool reopened = false;
	size_t kept = 0;

	FOREACH (entry, *found) {
		const uint64_t identity = stamp_of_identity(walk->top, entry->path);

		if (entry->stamps[1] == HIDDEN && identity != STAMP_ABSENT)
			entry->stamps[0] = identity;
		if (entry->stamps[1] != CLOSED && identity != STAMP_ABSENT)
			found->items[kept++] = *entry;
		else if (entry->stamps[1] == HIDDEN)
			*LIST_APPEND(walk->arena, walk->lost) = *entry;
		else
			reopened |= entry->stamps[1] == CLOSED;
	}
	found->count = kept;
	return reopened;
}

static const char *ledger_name(const struct survey *survey, const char *part)
{
	uint64_t key = hash_text(survey->project->git_dir != NULL, PACKAGE_VERSION);

	key = hash_texts(hash_texts(key, survey->patterns), survey->also_watched);
	return arena_printf(survey->project->arena, "survey-%016" PRIx64 ".%s", key, part);
}

static int walk_changes(struct walk *walk, bool thorough)
{
	struct survey *survey = walk->survey;
	const int dir = survey->project->dir;
	const size_t known = survey->found.count;
	bool changed;

	thorough |= drop_missing(walk);
	if (walk->lost.count > 0)
		walk->near = (ledger){ 0 };
	changed = ledger_mark_stale(walk->top, walk->near, walk->except) || walk->near.count == 0 ||
	          survey->found.count != known;
	if (walk->near.count == 0)
		add(walk, &walk->fresh, "", STAMP_UNSURE, 0);
	else if (changed || thorough)
		walk->far = ledger_load(walk->arena, dir, ledger_name(survey, "far"));
	if (!(thorough && ledger_mark_stale(walk->top, walk->far, walk->except)) && !changed)
		return 0;
	changed = read_marked(walk, &walk->near);
	changed |= read_marked(walk, &walk->far);
	read_marked(walk, &walk->fresh);
	if (walk->fresh.count > MAX_DIRECTORIES)
		return fail(E2BIG, "%s has more than %d directories", survey->project->top,
		            MAX_DIRECTORIES);
	if (changed || walk->fresh.count > 0)
		regroup(walk);
	ledger_sort(&survey->found);
	/* In this order, an interrupted update only makes the next one read more. */
	TRY(ledger_save(dir, ledger_name(survey, "found"), survey->found));
	TRY(ledger_save(dir, ledger_name(survey, "far"), walk->far));
	return ledger_save(dir, ledger_name(survey, "near"), walk->near);
}

static int update(struct survey *survey, bool thorough, ledger_filter *except)
{
	const struct project *project = survey->project;
	autoclose int top = open(project->top, O_PATH | O_DIRECTORY | O_CLOEXEC);
	struct walk walk = { survey, project->arena, top, except };

	if (top < 0)
		return fail_errno("open %s", project->top);
	survey->found = ledger_load(walk.arena, project->dir, ledger_name(survey, "found"));
	walk.near = ledger_load(walk.arena, project->dir, ledger_name(survey, "near"));
	TRY(walk_changes(&walk, thorough));
	/* A link has changed if either it or its target has. */
	FOREACH (entry, survey->found)
		if (!survey_hides(entry))
			entry->stamps[0] = stamp_of_path(top, entry->path, AT_SYMLINK_NOFOLLOW) +
			                   2 * stamp_of_path(top, entry->path, 0);
	return 0;
}

int survey_update(struct survey *survey, bool thorough)
{
	return update(survey, thorough, NULL);
}

static int report(struct survey *survey, ledger before, bool thorough)
{
	TRY(survey_update(survey, thorough));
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

int survey_report(struct survey *survey, bool thorough)
{
	return report(survey, survey->found, thorough);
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
		return update(survey, true, survey->patterns.count == 0 ? is_in_package : NULL);
	TRY(report(survey, ledger_load(project->arena, project->dir, name), true));
	survey_forget(survey);
	return 0;
}
