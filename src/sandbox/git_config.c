/*
 * Git's settings. Only git can say what they are, with their includes and conditions, so it is
 * asked, and its answer is kept until one of the files that it read has changed.
 */
#include <stdio.h>

#include "base/beneath.h"
#include "base/error.h"
#include "base/json.h"
#include "sandbox/files.h"
#include "sandbox/git_parts.h"
#include "sandbox/ledger.h"
#include "sandbox/settings.h"
#include "sandbox/words.h"

#define ANSWER "git-settings"
#define SOURCES "git-sources"

static const char personal_keys[] =
	"user.name user.email author.* committer.* init.defaultbranch core.autocrlf core.eol "
	"core.quotepath pull.* push.default push.autosetupremote branch.autosetup* rebase.* "
	"merge.conflictstyle merge.ff color.* url.*.insteadof filter.lfs.* http.sslcainfo "
	"http.*.sslcainfo";

/* Credentials, and what would not work inside. */
static const char withheld_keys[] =
	"credential.* http.*extraheader http.*cookiefile http.*proxy sendemail.* imap.* *token "
	"*password *.gpgsign include.* includeif.* core.bare core.fsmonitor "
	"extensions.worktreeconfig";

/* In the background it would be killed half-way, and the real objects are not its to pack. */
static const char no_maintenance[] = "[gc]\n\tauto = 0\n[maintenance]\n\tauto = false\n";

struct setting {
	const char *scope, *origin, *key, *value;
};
typedef LIST(struct setting) setting_entries;

static char *next_field(char **at, const char *end)
{
	char *field = *at;

	*at += strlen(field) + (field < end);
	return field;
}

/* What `git config --list -z --show-scope --show-origin` prints. */
static setting_entries parse(struct arena *arena, struct buffer answer)
{
	const char *end = answer.data + answer.size;
	setting_entries all = {};

	for (char *at = answer.data; at < end;) {
		struct setting setting = { next_field(&at, end) };
		char *rest;

		setting.origin = text_after(next_field(&at, end), "file:");
		rest = next_field(&at, end);
		setting.key = strsep(&rest, "\n");
		setting.value = rest ? rest : "true";
		if (strchr(setting.key, '.') && !streq(setting.scope, "command"))
			*LIST_APPEND(arena, all) = setting;
	}
	return all;
}

static const char *in_config_home(const struct project *project, const char *name)
{
	const char *directory = getenv("XDG_CONFIG_HOME");

	return project_expand(
		project, "/",
		path_join(project->arena, is_set(directory) ? directory : "~/.config", name));
}

/* The files that git would read if they were there. */
static ledger usual_sources(const struct project *project)
{
	struct arena *arena = project->arena;
	const char *global = getenv("GIT_CONFIG_GLOBAL");
	const char *const paths[] = {
		global ? global : path_join(arena, project->home, ".gitconfig"),
		in_config_home(project, "git/config"),
		"/etc/gitconfig",
		project->git_dir ? path_join(arena, project->git_common, "config") : "",
		project->git_dir ? path_join(arena, project->git_dir, "config.worktree") : "",
	};
	ledger sources = {};

	FOREACH_IN_TABLE (path, paths)
		*LIST_APPEND(arena, sources) = (struct ledger_entry){
			*path, { **path ? stamp_to_keep(AT_FDCWD, *path, 0) : STAMP_ABSENT }
		};
	return sources;
}

static bool is_current(ledger kept, ledger usual)
{
	for (size_t i = 0; i < kept.count; i++) {
		const struct ledger_entry *source = &kept.items[i];

		if (source->stamps[0] == STAMP_UNSURE ||
		    (i < usual.count
		             ? !streq(source->path, usual.items[i].path) ||
		                       source->stamps[0] != usual.items[i].stamps[0]
		             : source->stamps[0] != stamp_of_path(AT_FDCWD, source->path, 0)))
			return false;
	}
	return kept.count >= usual.count;
}

/* The file that an include names, or nullptr for any other setting. Its ".." may follow a link. */
static const char *included_by(const struct project *project, const struct setting *setting)
{
	if (!setting->origin || !words_match("include.path includeif.*.path", setting->key))
		return nullptr;
	return project_expand(project, path_parent(project->arena, setting->origin),
	                      setting->value);
}

static int ask(const struct git *git, setting_entries *out)
{
	static const char *const list[] = { "config",       "--list",        "-z",
		                            "--show-scope", "--show-origin", nullptr };
	const struct project *project = git->project;
	struct arena *arena = project->arena;
	ledger sources = usual_sources(project);
	struct buffer answer;
	const char *path;

	if (is_current(ledger_load(arena, project->dir, SOURCES), sources) &&
	    file_read(arena, project->dir, ANSWER, JSON_MAX_SIZE, &answer) == 0) {
		*out = parse(arena, answer);
		return 0;
	}
	TRY(git_run(git, nullptr, list, nullptr, &answer));
	TRY(file_publish(project->dir, ANSWER, 0600, answer.data, answer.size));
	*out = parse(arena, answer);
	FOREACH (setting, *out)
		if ((path = included_by(project, setting)))
			*LIST_APPEND(arena, sources) =
				(struct ledger_entry){ path, { stamp_to_keep(AT_FDCWD, path, 0) } };
	return ledger_save(project->dir, SOURCES, sources);
}

static void put_quoted(FILE *out, const char *text, size_t length)
{
	(void)fputc('"', out);
	for (const char *end = text + length; text < end; text++) {
		if (strchr("\"\\\n", *text))
			(void)fputc('\\', out);
		(void)fputc(*text == '\n' ? 'n' : *text, out);
	}
	(void)fputc('"', out);
}

/* A key is SECTION.NAME, or SECTION.SUBSECTION.NAME with anything in the middle. */
static const char *as_file(struct arena *arena, pair_list entries, const char *end)
{
	autofree char *text = nullptr;
	size_t size;
	FILE *out = allocated(open_memstream(&text, &size));

	FOREACH (entry, entries) {
		const char *first = strchr(entry->key, '.'), *last = strrchr(entry->key, '.');

		(void)fprintf(out, "[%.*s%s", (int)(first - entry->key), entry->key,
		              first == last ? "" : " ");
		if (first != last)
			put_quoted(out, first + 1, (size_t)(last - first - 1));
		(void)fprintf(out, "]\n\t%s = ", last + 1);
		put_quoted(out, entry->value, strlen(entry->value));
		(void)fputc('\n', out);
	}
	(void)fclose(out);
	return arena_printf(arena, "%s%s", text, end);
}

static void note(struct git *git, const struct setting *setting)
{
	const struct project *project = git->project;
	const char *key = setting->key, *remote = text_after(key, "remote.");
	const char *included = included_by(project, setting);

	if (included)
		view_watch(git->view, path_clean(project->arena, included));
	if (streq(key, "core.hookspath") || streq(key, "core.fsmonitor")) {
		const char *path = project_expand(project, project->top, setting->value);

		view_watch(git->view, path_clean(project->arena, path));
		view_watch(git->view, path_real(project->arena, path));
	}
	if (remote && streq(strrchr(key, '.'), ".url") && strlen(remote) > strlen(".url"))
		*LIST_APPEND(project->arena, git->remotes) =
			arena_strndup(project->arena, remote, strlen(remote) - strlen(".url"));
	if (streq(key, "extensions.refstorage") && !streq(setting->value, "files"))
		git->obstacle = "its refs are not files";
	if (streq(key, "core.splitindex") && streq(setting->value, "true"))
		git->obstacle = "its index is split";
}

/* Most settings are from one file, so each file is resolved once. `last` holds the answer. */
static const char *real_origin(const struct git *git, const struct setting *setting,
                               struct pair *last)
{
	const char *file = setting->origin;

	if (file && !(last->key && streq(last->key, file))) {
		*last = (struct pair){ file, path_real(git->project->arena, file) };
		view_watch(git->view, last->value);
	}
	return file ? last->value : nullptr;
}

/* As opposed to a file elsewhere that the repository's config includes. */
static bool is_in_repository(const struct project *project, const char *file)
{
	return file && (path_is_within(file, project->top) ||
	                (project->git_dir && path_is_within(file, project->git_common)));
}

/* Global settings can be in a sandbox's reach too, as in a repository of dotfiles. */
static bool may_name_file(const struct view *view, const struct setting *setting)
{
	const char *real;

	return setting->origin && view_locate(view, setting->origin, &real) == 0 &&
	       !view_is_writable(view, real);
}

static int furnish_home(const struct git *git, pair_list personal, const char *ignores)
{
	const struct project *project = git->project;
	struct buffer text;

	TRY(files_refresh(project->private_home, ".config/git/config",
	                  as_file(project->arena, personal, "")));
	if (view_read(git->view, ignores, &text) < 0)
		return 0;
	return files_refresh(project->private_home, ".config/git/ignore", text.data);
}

int git_read_settings(struct git *git)
{
	const struct project *project = git->project;
	struct arena *arena = project->arena;
	const char *ignores = in_config_home(project, "git/ignore");
	pair_list personal = {};
	bool trusted = true; /* until a file that a sandbox can write has included another */
	struct pair origin = {};
	setting_entries all = {};
	const int result = ask(git, &all);

	git->remotes = (string_list){};
	git->settings = (git_settings){};
	if (result == -ENOENT)
		git->obstacle = "git is not installed outside";
	else if (result < 0)
		return result;
	FOREACH (setting, all) {
		const struct pair entry = { settings_without_credentials(arena, setting->key),
			                    settings_without_credentials(arena, setting->value) };
		const char *file = real_origin(git, setting, &origin);

		if (project->git_dir)
			note(git, setting);
		/* A sandbox may have made the repository, so its config names no file to show. */
		if (text_has_word("local worktree", " ", setting->scope)) {
			if (is_in_repository(project, file) ? !words_match(withheld_keys, entry.key)
			                                    : words_match(personal_keys, entry.key))
				*LIST_APPEND(arena, git->settings) =
					(struct git_setting){ entry, file };
		} else if (included_by(project, setting)) {
			trusted = trusted && may_name_file(git->view, setting);
		} else if (streq(entry.key, "core.excludesfile") && trusted &&
		           may_name_file(git->view, setting)) {
			ignores = project_expand(project, project->top, entry.value);
		} else if (words_match(personal_keys, entry.key)) {
			*LIST_APPEND(arena, personal) = entry;
			if (strstr(entry.key, ".sslcainfo") && trusted &&
			    may_name_file(git->view, setting))
				view_offer(git->view,
				           project_expand(project, project->top, entry.value));
		}
	}
	if (furnish_home(git, personal, ignores) < 0)
		return project_fail_in_home(project);
	return 0;
}

static bool is_hidden(const struct view *view, const char *file)
{
	FOREACH (secret, view->hidden)
		if (file && path_is_within(file, *secret))
			return true;
	return false;
}

const char *git_private_config(const struct git *git)
{
	struct arena *arena = git->project->arena;
	pair_list shown = {};

	FOREACH (setting, git->settings)
		if (!is_hidden(git->view, setting->file))
			*LIST_APPEND(arena, shown) = setting->entry;
	return as_file(arena, shown, no_maintenance);
}
