#include "sandbox/project.h"

#include <inttypes.h>
#include <sys/file.h>

#include "base/beneath.h"
#include "base/error.h"
#include "base/log.h"
#include "sandbox/files.h"
#include "sandbox/ledger.h"
#include "sandbox/words.h"

#define EMPTY_FILE "empty-file"
#define EMPTY_DIRECTORY "empty-directory"
#define WORKSPACE_LINK "workspace"

void project_close(struct project *project)
{
	fd_close(&project->dir);
	fd_close(&project->private_home);
	fd_close(&project->presence);
}

const char *project_too_wide(const struct project *project, const char *path)
{
	if (streq(path, "/"))
		return "the whole machine";
	if (path_is_within(project->home, path))
		return "your home directory";
	if (text_has_word("/tmp /var/tmp /run /var", " ", path) ||
	    streq(path_parent(project->arena, path), "/run/user"))
		return "other programs' files and sockets";
	if (path_is_within(project->state, path) || path_is_within(path, project->state))
		return "what other sandboxes keep";
	return nullptr;
}

const char *project_expand(const struct project *project, const char *base, const char *path)
{
	if (streq(path, "~") || text_after(path, "~/"))
		return arena_printf(project->arena, "%s%s", project->home, path + 1);
	return *path == '/' ? path : path_join(project->arena, base, path);
}

bool project_names(const struct project *project, string_list paths, const char *real)
{
	FOREACH (path, paths) {
		const char *named =
			path_real(project->arena, project_expand(project, project->cwd, *path));

		if (named && streq(named, real))
			return true;
	}
	return false;
}

const char *project_empty(const struct project *project, bool directory)
{
	return path_join(project->arena, project->directory,
	                 directory ? EMPTY_DIRECTORY : EMPTY_FILE);
}

const char *project_from_top(const struct project *project, const char *path)
{
	return path + (streq(project->top, "/") ? 0 : strlen(project->top));
}

int project_fail_in_home(const struct project *project)
{
	return fail_within(-EIO, "the private home, %s/" PROJECT_HOME, project->directory);
}

/* The real path that follows `label` in a file of `directory`, or nullptr. */
static const char *path_in_file(const struct project *project, const char *directory,
                                const char *name, const char *label)
{
	autoclose int dir = open(directory, O_PATH | O_DIRECTORY | O_CLOEXEC);
	struct buffer text;
	char *value;

	if (dir < 0 || files_read(project->arena, dir, name, &text) < 0 ||
	    !(value = strstr(text.data, label)))
		return nullptr;
	value += strlen(label);
	value[strcspn(value, "\r\n")] = '\0';
	return path_real(project->arena, project_expand(project, directory, value));
}

/* A sandbox may have written the file, so it counts only if the repository names it in turn. */
static bool follow_git_file(struct project *project, const char *top)
{
	const char *dir = path_in_file(project, top, ".git", "gitdir: ");
	const char *common, *back;

	if (!dir || path_is_within(dir, top) || path_is_within(dir, project->state))
		return false;
	common = path_in_file(project, dir, "commondir", "");
	if (common && !streq(path_parent(project->arena, dir),
	                     path_join(project->arena, common, "worktrees")))
		return false;
	back = common ? path_in_file(project, dir, "gitdir", "")
	              : path_in_file(project, dir, "config", "\tworktree = ");
	if (!back || !streq(back, common ? path_join(project->arena, top, ".git") : top))
		return false;
	project->git_dir = dir;
	project->git_common = common ? common : dir;
	return true;
}

/* The entry may still lead git outside to a directory that the sandbox could write. */
static void ignore_entry(struct project *project, const char *top, const char *entry)
{
	const char *target = path_in_file(project, top, ".git", "gitdir: ");

	target = target ? target : path_real(project->arena, entry);
	if (target && path_is_within(target, project->cwd) && !streq(target, project->cwd))
		project->stray_git_dir = target;
	log_warning("%s leads to no repository that has this work tree: ignoring it", entry);
}

static void find_repository(struct project *project)
{
	struct arena *arena = project->arena;

	for (const char *top = project->cwd;; top = path_parent(arena, top)) {
		const char *entry = path_join(arena, top, ".git");
		const bool is_above = top != project->cwd;
		struct stat info;

		if (is_above && project_too_wide(project, top))
			return;
		if (lstat(entry, &info) < 0)
			continue;
		if (is_above && info.st_uid != geteuid() && geteuid() != 0)
			return;
		if (S_ISDIR(info.st_mode)) {
			project->git_dir = project->git_common = entry;
		} else if (!follow_git_file(project, top)) {
			ignore_entry(project, top, entry);
			return;
		}
		project->top = top;
		return;
	}
}

int project_find(struct arena *arena, struct project *project)
{
	autofree char *cwd = getcwd(nullptr, 0);
	const char *home = getenv("HOME"), *states = getenv("XDG_STATE_HOME");

	project->arena = arena;
	if (!cwd)
		return fail_errno("find the current directory");
	project->top = project->cwd = arena_printf(arena, "%s", cwd);
	project->home = home && *home == '/' ? path_real(arena, home) : nullptr;
	if (!project->home || streq(project->home, "/"))
		return fail(EINVAL, "HOME has to name a directory other than /");
	if (!states || *states != '/')
		states = path_join(arena, project->home, ".local/state");
	states = path_join(arena, states, "agentbox");
	project->state = path_real(arena, states);
	if (!project->state) {
		TRY(dir_make_all(states, 0700));
		project->state = path_real(arena, states);
	}
	if (!project->state)
		return fail_errno("%s", states);
	find_repository(project);
	project->directory = arena_printf(arena, "%s/projects/%016" PRIx64, project->state,
	                                  hash_text(0, project->top));
	return 0;
}

/* The link comes last, and so says that the rest is there. */
static int create(const struct project *project)
{
	static const char *const directories[] = { PROJECT_ROOTS, EMPTY_DIRECTORY };
	struct arena *arena = project->arena;

	FOREACH_IN_TABLE (name, directories)
		TRY(dir_make_all(path_join(arena, project->directory, *name), 0700));
	if ((mknod(project_empty(project, false), S_IFREG | 0444, 0) < 0 && errno != EEXIST) ||
	    (symlink(project->top, path_join(arena, project->directory, WORKSPACE_LINK)) < 0 &&
	     errno != EEXIST))
		return fail_errno("set up %s", project->directory);
	return 0;
}

int project_open(struct project *project)
{
	const char *owner =
		files_link_target(project->arena, AT_FDCWD,
	                          path_join(project->arena, project->directory, WORKSPACE_LINK));

	if (!owner)
		TRY(create(project));
	else if (!streq(owner, project->top))
		return fail(EEXIST, "%s belongs to %s", project->directory, owner);
	project->dir = open(project->directory, O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (project->dir < 0)
		return fail_errno("open %s", project->directory);
	project->presence = openat(project->dir, PROJECT_ROOTS, O_RDONLY | O_CLOEXEC);
	if (project->presence < 0 || TEMP_FAILURE_RETRY(flock(project->presence, LOCK_SH)) < 0)
		return fail_errno("open %s", project->directory);
	project->private_home =
		beneath_open(project->dir, PROJECT_HOME, O_PATH | O_DIRECTORY, BENEATH_MAKE_DIR);
	return project->private_home < 0 ? project->private_home : 0;
}

int project_lock(const struct project *project)
{
	autoclose int lock = openat(project->dir, ".", O_RDONLY | O_CLOEXEC);

	if (lock < 0 || TEMP_FAILURE_RETRY(flock(lock, LOCK_EX)) < 0)
		return fail_errno("lock %s", project->directory);
	return fd_take(&lock);
}

bool project_is_alone(const struct project *project)
{
	const bool alone = flock(project->presence, LOCK_EX | LOCK_NB) == 0;

	flock(project->presence, LOCK_SH);
	return alone;
}

const char *project_find_program(const struct project *project, const char *name)
{
	const char *search = getenv("PATH");
	const string_list directories = words_split(
		project->arena,
		arena_printf(project->arena, "%s:/usr/bin:/bin", search ? search : ""), ":");

	FOREACH (directory, directories) {
		const char *path = path_join(project->arena, *directory, name), *real;

		if (*path == '/' && !path_is_within(path, project->top) &&
		    access(path, X_OK) == 0 && (real = path_real(project->arena, path)) &&
		    !path_is_within(real, project->top))
			return path;
	}
	return nullptr;
}
