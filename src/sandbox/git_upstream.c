/* Of the settings that a sandbox changes, only the upstreams of branches reach the host. */
#include "base/error.h"
#include "base/log.h"
#include "sandbox/files.h"
#include "sandbox/git_parts.h"
#include "sandbox/ledger.h"
#include "sandbox/words.h"

#define GIVEN "git-config" /* the private config, as the sandbox was given it */

/* A remote that is not one of the host's would be taken for a path or a URL. */
static bool is_upstream(const struct git *git, const struct pair *setting)
{
	if (words_match("branch.*.merge", setting->key))
		return text_after(setting->value, "refs/") && !strpbrk(setting->value, " \t\n");
	if (!words_match("branch.*.remote", setting->key))
		return false;
	FOREACH (remote, git->remotes)
		if (streq(*remote, setting->value))
			return true;
	return streq(setting->value, ".");
}

/* Sorted, with "KEY\nVALUE" as each path. */
static int list_text(const struct git *git, const char *text, ledger *out)
{
	static const char *const list[] = { "config", "--file", "-", "--list", "-z", nullptr };
	struct buffer answer;

	TRY(git_run(git, nullptr, list, text, &answer));
	for (char *at = answer.data; at < answer.data + answer.size; at += strlen(at) + 1)
		*LIST_APPEND(git->project->arena, *out) = (struct ledger_entry){ at };
	ledger_sort(out);
	return 0;
}

static struct pair split(struct arena *arena, const char *line)
{
	const size_t length = strcspn(line, "\n");

	return (struct pair){ arena_strndup(arena, line, length),
		              line + length + (line[length] != '\0') };
}

static int pass_on(const struct git *git, const char *given, const char *changed)
{
	struct arena *arena = git->project->arena;
	ledger before = {}, after = {};
	struct stat info;
	/* Git would write through a link, which an earlier sandbox may have made. */
	autoclose int config = files_open(git->common, "config", &info);

	TRY(config);
	TRY(list_text(git, given, &before));
	TRY(list_text(git, changed, &after));
	FOREACH (line, before) {
		const struct pair old = split(arena, line->path);

		if (!ledger_find(after, line->path) && is_upstream(git, &old))
			(void)!git_run(git, nullptr,
			               (const char *[]){ "config", "--local", "--unset-all",
			                                 old.key, nullptr },
			               nullptr, nullptr);
	}
	FOREACH (line, after) {
		const struct pair new = split(arena, line->path);

		if (ledger_find(before, line->path))
			continue;
		if (is_upstream(git, &new))
			TRY(git_run(git, nullptr,
			            (const char *[]){ "config", "--local", "--replace-all", new.key,
			                              new.value, nullptr },
			            nullptr, nullptr));
		else
			log_warning("git: the setting %s was not kept", new.key);
	}
	return 0;
}

int git_settle_config(struct git *git, enum git_moment moment, bool alone)
{
	struct arena *arena = git->project->arena;
	struct buffer given = {}, present = {};

	(void)!files_read(arena, git->store_fd, GIVEN, &given);
	(void)!files_read(arena, git->own, "config", &present);
	if (given.data && present.data && !streq(given.data, present.data)) {
		if (git->holds_back)
			return 0;
		if (pass_on(git, given.data, present.data) < 0)
			log_warning("git: the sandbox's settings were not kept: %s", error_text());
		if (!alone)
			return 0;
		TRY(git_read_settings(git));
	} else if (moment != GIT_AT_START ||
	           (given.data && present.data && streq(given.data, git_private_config(git)))) {
		return 0;
	}
	TRY(files_refresh(git->own, "config", git_private_config(git)));
	return files_refresh(git->store_fd, GIVEN, git_private_config(git));
}
