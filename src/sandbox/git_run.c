/* The host's git, run on a repository that a sandbox may have made. */
#include "base/error.h"
#include "base/spawn.h"
#include "sandbox/files.h"
#include "sandbox/git_parts.h"
#include "sandbox/words.h"

int git_run(const struct git *git, const char *index, const char *const *words, const char *input,
            struct buffer *out)
{
	static const char guarded[] =
		"git --literal-pathspecs -c core.fsmonitor=false -c core.hooksPath=/dev/null";
	const struct project *project = git->project;
	struct arena *arena = project->arena;
	/* With no file in the work tree, no filter runs. */
	const char *empty = project_empty(project, true);
	struct command command = { project_find_program(project, "git"), .input = input,
		                   .directory = empty };
	string_list argv = words_split(arena, guarded, " "), env = {};

	if (!command.path)
		return fail(ENOENT, "git is not installed");
	for (; *words; words++)
		*LIST_APPEND(arena, argv) = *words;
	for (char **entry = environ; *entry; entry++)
		if (words_match("HOME=* XDG_CONFIG_HOME=* GIT_CONFIG_GLOBAL=* GIT_CONFIG_*SYSTEM=*",
		                *entry))
			*LIST_APPEND(arena, env) = *entry;
	*LIST_APPEND(arena, env) = "PATH=/usr/bin:/bin";
	/* To fetch a missing object, git would run what the config names. */
	*LIST_APPEND(arena, env) = "GIT_ALLOW_PROTOCOL=";
	*LIST_APPEND(arena, env) = "GIT_NO_LAZY_FETCH=1";
	if (project->git_dir)
		*LIST_APPEND(arena, env) =
			arena_printf(arena, "GIT_COMMON_DIR=%s", project->git_common);
	*LIST_APPEND(arena, env) =
		arena_printf(arena, "GIT_DIR=%s", project->git_dir ? project->git_dir : empty);
	*LIST_APPEND(arena, env) = arena_printf(arena, "GIT_WORK_TREE=%s", empty);
	if (index)
		*LIST_APPEND(arena, env) = arena_printf(arena, "GIT_INDEX_FILE=%s", index);
	command.argv = argv.items;
	command.envp = env.items;
	return spawn_and_read(arena, &command, out) < 0 ? fail_within(-EIO, "git") : 0;
}
