#include "sandbox/git.h"

#include <inttypes.h>

#include "base/beneath.h"
#include "base/error.h"
#include "base/log.h"
#include "sandbox/files.h"
#include "sandbox/git_parts.h"
#include "sandbox/ledger.h"
#include "sandbox/settings.h"
#include "sandbox/words.h"

/* Where the sandbox has the parts of the real directory that it can read. */
#define BORROWED "/run/agentbox/git"

enum {
	MAX_MODULE_DEPTH = 32
};

void git_close(struct git *git)
{
	fd_close(&git->store_fd);
	fd_close(&git->own);
	fd_close(&git->dir);
	fd_close(&git->common);
}

static bool has_directory(int dir, const char *path)
{
	autoclose int fd = beneath_open(dir, path, O_PATH | O_DIRECTORY, BENEATH_NO_SYMLINKS);

	return fd >= 0;
}

static ino_t identity_of(const char *path)
{
	struct stat info;

	return lstat(path, &info) < 0 ? 0 : info.st_ino;
}

static void borrow(const struct git *git, struct view *view, const char *part, const char *place)
{
	struct arena *arena = git->project->arena;

	if (has_directory(git->common, part))
		view_bind(view, path_join(arena, git->project->git_common, part),
		          path_join(arena, place, part), VIEW_READ);
}

/* The hooks may be links to scripts that the repository tracks. */
static void watch_linked_hooks(const struct git *git)
{
	const struct project *project = git->project;
	const char *hooks = path_join(project->arena, project->git_common, "hooks");
	autoclosedir DIR *stream = opendir(hooks);
	const struct dirent *entry;

	view_watch(git->view, path_real(project->arena, hooks));
	while (stream && (entry = dir_next(stream)))
		if (files_type(stream, entry) == DT_LNK)
			view_watch(git->view,
			           path_real(project->arena,
			                     path_join(project->arena, hooks, entry->d_name)));
}

/* Where the text has a credential, the sandbox gets a copy without. */
static int cover_config(const struct git *git, int root, const char *base, const char *path)
{
	struct arena *arena = git->project->arena;
	const char *copy = arena_printf(arena, "covers/%016" PRIx64, hash_text(0, path));
	struct buffer text;
	char *kept, *end;

	if (files_read(arena, root, path, &text) < 0)
		return 0;
	end = kept = arena_alloc(arena, text.size + 2, 1);
	for (char *rest = text.data, *line; (line = strsep(&rest, "\n"));) {
		if (!words_match("*extraheader*=* *password*=* *token*=* *helper*=*", line))
			end = stpcpy(end, settings_without_credentials(arena, line));
		end = stpcpy(end, rest ? "\n" : "");
	}
	if (strlen(kept) == text.size)
		return 0;
	view_bind(git->view, path_join(arena, git->store, copy), path_join(arena, base, path),
	          VIEW_READ)
		->is_file = true;
	return files_refresh(git->store_fd, copy, kept);
}

/* For each git directory that shows read-only, from `directory` down. */
static int cover_configs(const struct git *git, const char *directory, int depth)
{
	const struct project *project = git->project;
	const int root = git->obstacle ? git->common : git->dir;
	const char *base = git->obstacle ? project->git_common : project->git_dir;
	autoclosedir DIR *stream = depth < MAX_MODULE_DEPTH ? files_list(root, directory) : nullptr;
	const struct dirent *entry;

	if (stream && faccessat(dirfd(stream), "HEAD", F_OK, AT_SYMLINK_NOFOLLOW) == 0) {
		TRY(cover_config(git, root, base, path_join(project->arena, directory, "config")));
		return cover_configs(git, path_join(project->arena, directory, "modules"),
		                     depth + 1);
	}
	while (stream && (entry = dir_next(stream)))
		TRY(cover_configs(git, path_join(project->arena, directory, entry->d_name),
		                  depth + 1));
	return 0;
}

static int show_private(struct git *git, struct view *view)
{
	const struct project *project = git->project;

	TRY(git->own = beneath_open(git->store_fd, "git", O_PATH | O_DIRECTORY, BENEATH_MAKE_DIR));
	view_bind(view, path_join(project->arena, git->store, "git"), project->git_dir, VIEW_WRITE);
	borrow(git, view, "objects", BORROWED);
	borrow(git, view, "lfs/objects", BORROWED);
	if (!has_directory(git->dir, "modules"))
		return 0;
	if (!has_directory(git->own, "modules"))
		TRY(files_remove(git->own, "modules"));
	view_bind(view, path_join(project->arena, project->git_dir, "modules"),
	          path_join(project->arena, project->git_dir, "modules"), VIEW_READ);
	return cover_configs(git, "modules", 0);
}

int git_open(struct git *git, struct view *view, const char *store)
{
	const struct project *project = view->project;
	const char *pointer = path_join(project->arena, project->top, ".git");

	git->project = project;
	git->store = store;
	git->view = view;
	TRY(git_read_settings(git));
	if (project->stray_git_dir)
		TRY(view_show(view, project->stray_git_dir, VIEW_READ));
	if (!project->git_dir || git->is_exposed)
		return 0;
	git->store_fd = open(store, O_PATH | O_DIRECTORY | O_CLOEXEC);
	git->dir = open(project->git_dir, O_PATH | O_DIRECTORY | O_CLOEXEC);
	git->common = open(project->git_common, O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (git->store_fd < 0 || git->dir < 0 || git->common < 0)
		return fail_errno("open %s", project->git_dir);
	git->identity = identity_of(pointer);
	watch_linked_hooks(git);
	if (!streq(pointer, project->git_dir))
		view_bind(view, pointer, pointer, VIEW_READ)->is_file = true;
	if (!has_directory(git->common, "objects") || !has_directory(git->common, "refs"))
		git->obstacle = "its objects or refs are not in it";
	if (!git->obstacle)
		return show_private(git, view);
	log_warning("the git directory is read-only inside, as %s", git->obstacle);
	view_bind(view, project->git_common, project->git_common, VIEW_READ);
	return cover_configs(git, "", 0);
}

/* The repository's own list, and then each hidden path as a pattern that matches only itself. */
static const char *exclusions(const struct git *git)
{
	struct arena *arena = git->project->arena;
	struct buffer own = {};
	size_t size = 2;
	char *text, *end;

	(void)!files_read(arena, git->common, "info/exclude", &own);
	FOREACH (path, git->hidden)
		size += 2 * strlen(*path) + 2;
	end = text = arena_alloc(arena, own.size + size, 1);
	end = stpcpy(stpcpy(end, own.data ? own.data : ""), "\n");
	FOREACH (path, git->hidden) {
		*end++ = '/';
		for (const char *letter = *path; *letter; letter++) {
			if (strchr("*?[\\ ", *letter))
				*end++ = '\\';
			*end++ = (char)(*letter == '\n' ? '?' : *letter);
		}
		*end++ = '\n';
	}
	return text;
}

int git_hide(struct git *git, const char *path)
{
	*LIST_APPEND(git->project->arena, git->hidden) = path;
	return git->own < 0 ? 0 : files_refresh(git->own, "info/exclude", exclusions(git));
}

static int furnish(const struct git *git)
{
	autoclose int refs = beneath_open(git->own, "refs/heads", O_PATH | O_DIRECTORY,
	                                  BENEATH_NO_SYMLINKS | BENEATH_MAKE_DIR);
	struct buffer sparse;

	TRY(refs);
	if (files_read(git->project->arena, git->dir, "info/sparse-checkout", &sparse) == 0)
		TRY(files_refresh(git->own, "info/sparse-checkout", sparse.data));
	TRY(files_refresh(git->own, "objects/info/alternates", BORROWED "/objects\n"));
	return files_refresh(git->own, "info/exclude", exclusions(git));
}

/* What a sandbox has wrecked is made afresh, and none of it flows back. */
static int start_over(const struct git *git)
{
	autoclosedir DIR *stream = files_list(git->own, "");
	const struct dirent *entry;

	TRY(git_mirror_forget(git));
	while (stream && (entry = dir_next(stream)))
		TRY(files_remove(git->own, entry->d_name));
	return 0;
}

static bool is_whole(const struct git *git)
{
	struct stat info;

	return fstatat(git->own, "HEAD", &info, AT_SYMLINK_NOFOLLOW) == 0 &&
	       S_ISREG(info.st_mode) && has_directory(git->own, "refs/heads") &&
	       has_directory(git->own, "info") && has_directory(git->own, "objects/info");
}

/* Their lists of steps can hold commands. */
static void warn_of_unfinished(const struct git *git)
{
	static const char *const states[] = { "rebase-merge", "rebase-apply", "sequencer" };

	FOREACH_IN_TABLE (state, states)
		if (faccessat(git->own, *state, F_OK, AT_SYMLINK_NOFOLLOW) == 0)
			log_warning(
				"git is in the middle of a rebase or a series of patches: continue "
				"or abort it in the sandbox");
}

/* A mount point can be renamed from a mount namespace that does not have it, as with --nested. */
static void warn_if_replaced(const struct git *git)
{
	if (identity_of(path_join(git->project->arena, git->project->top, ".git")) != git->identity)
		log_warning(
			".git was replaced while the sandbox ran: read it before you run git here");
}

int git_sync(struct git *git, enum git_moment moment)
{
	bool alone;

	if (git->own < 0)
		return 0;
	alone = moment != GIT_MEANWHILE && project_is_alone(git->project);
	if (moment == GIT_AT_END)
		warn_if_replaced(git);
	if (!is_whole(git)) {
		if (moment == GIT_AT_END)
			log_warning("the sandbox has wrecked its git directory: the real one is "
			            "left as it is");
		if (moment != GIT_AT_START)
			return 0;
		TRY(start_over(git));
	}
	TRY(git_mirror(git, moment, alone));
	if (moment == GIT_MEANWHILE)
		return 0;
	TRY(git_settle_config(git, moment, alone));
	if (alone && !git->holds_back)
		TRY(git_send_objects(git, true));
	if (moment == GIT_AT_END)
		warn_of_unfinished(git);
	return moment == GIT_AT_START ? furnish(git) : 0;
}
