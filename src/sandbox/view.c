#include "sandbox/view.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/beneath.h"
#include "base/error.h"
#include "sandbox/files.h"
#include "sandbox/ledger.h"
#include "sandbox/words.h"

enum {
	MAX_LINKS = 40 /* the kernel's */
};

struct view_mount *view_add(struct view *view, const char *destination, const char *type,
                            const char *options)
{
	struct arena *arena = view->project->arena;
	struct view_mount *mount = nullptr;

	FOREACH (earlier, view->mounts)
		if (streq(earlier->destination, destination))
			mount = earlier;
	if (!mount)
		mount = LIST_APPEND(arena, view->mounts);
	*mount = (struct view_mount){ destination, type, type, words_split(arena, options, " ") };
	return mount;
}

struct view_mount *view_bind(struct view *view, const char *source, const char *destination,
                             enum view_access access)
{
	struct view_mount *mount =
		view_add(view, destination, "bind",
	                 access == VIEW_READ ? "rbind rro rnosuid rnodev" : "rbind rnosuid rnodev");

	mount->source = source;
	mount->shows_host = streq(source, destination);
	return mount;
}

/* The innermost mount that has `path`, other than `except`. nullptr for the root. */
static const struct view_mount *holder_of(const struct view *view, const char *path,
                                          const struct view_mount *except)
{
	const struct view_mount *holder = nullptr;

	FOREACH (mount, view->mounts)
		if (mount != except && path_is_within(path, mount->destination) &&
		    (!holder || strlen(mount->destination) > strlen(holder->destination)))
			holder = mount;
	return holder;
}

bool view_shows(const struct view *view, const char *path)
{
	const struct view_mount *holder = holder_of(view, path, nullptr);

	return holder && holder->shows_host;
}

bool view_cover(struct view *view, const char *real)
{
	const struct project *project = view->project;
	const char *cover;
	struct stat info;

	if (!real || !view_shows(view, real) || path_is_within(project->cwd, real) ||
	    stat(real, &info) < 0)
		return false;
	cover = project_empty(project, S_ISDIR(info.st_mode));
	view_bind(view, cover, real, VIEW_READ)->is_file = !S_ISDIR(info.st_mode);
	return true;
}

bool view_is_writable(const struct view *view, const char *path)
{
	FOREACH (area, view->writable)
		if (path_is_within(path, *area))
			return true;
	return path_is_within(path, view->project->top);
}

void view_watch(struct view *view, const char *path)
{
	const struct project *project = view->project;

	if (path && path_is_within(path, project->top) && !streq(path, project->top) &&
	    !(project->git_dir && path_is_within(path, project->git_common)))
		*LIST_APPEND(project->arena, view->watched) = project_from_top(project, path) + 1;
}

void view_pin(struct view *view, const char *path)
{
	const struct view_mount *holder = holder_of(view, path, nullptr);

	if (holder && holder->shows_host) {
		const string_list options = holder->options;

		view_bind(view, path, path, VIEW_READ)->options = options;
	}
}

static int add_link(struct view *view, const char *path, const char *target)
{
	if (view_is_writable(view, path))
		return fail(EPERM, "%s is a link that a sandbox can change: name its target", path);
	FOREACH (link, view->links)
		if (streq(link->key, path))
			return 0;
	if (!view_shows(view, path))
		*LIST_APPEND(view->project->arena, view->links) = (struct pair){ path, target };
	return 0;
}

int view_resolve(struct view *view, const char *path, const char **real)
{
	struct arena *arena = view->project->arena;
	char *rest = arena_strndup(arena, path, strlen(path));
	const char *done = "/";
	int links = 0;

	for (const char *name; (name = strsep(&rest, "/"));) {
		const char *next = path_clean(arena, path_join(arena, done, name));
		/* The way to the home is known to have no link. */
		const bool known =
			strlen(next) <= strlen(done) || path_is_within(view->project->home, next);
		const char *target = known ? nullptr : files_link_target(arena, AT_FDCWD, next);

		if (!target && !known && errno != EINVAL)
			return fail_errno("%s", path);
		if (!target) {
			done = next;
			continue;
		}
		if (++links > MAX_LINKS)
			return fail(ELOOP, "%s: too many levels of symbolic links", path);
		TRY(add_link(view, next, target));
		rest = arena_printf(arena, "%s/%s", target, rest ? rest : "");
		if (*target == '/')
			done = "/";
	}
	*real = done;
	return 0;
}

int view_locate(const struct view *view, const char *path, const char **real)
{
	struct view unchanged = { view->project, .writable = view->writable };

	return view_resolve(&unchanged, path, real);
}

int view_read(struct view *view, const char *path, struct buffer *out)
{
	struct arena *arena = view->project->arena;
	autoclose int root = -1;
	const char *real;

	TRY(view_locate(view, path, &real));
	if (!view_is_writable(view, real))
		return file_read(arena, AT_FDCWD, real, FILES_MAX_SIZE, out);
	view_watch(view, real);
	root = open("/", O_PATH | O_CLOEXEC);
	TRY(files_read(arena, root, real, out));
	return true;
}

int view_show(struct view *view, const char *real, enum view_access access)
{
	struct stat info;

	if (stat(real, &info) < 0)
		return fail_errno("%s", real);
	view_bind(view, real, real, access)->is_file = !S_ISDIR(info.st_mode);
	if (access == VIEW_WRITE)
		*LIST_APPEND(view->project->arena, view->writable) = real;
	return 0;
}

void view_offer(struct view *view, const char *path)
{
	const char *real;

	if (view_resolve(view, path, &real) == 0 && !view_shows(view, real) &&
	    !project_too_wide(view->project, real))
		(void)!view_show(view, real, VIEW_READ);
}

static int compare_mounts(const void *left, const void *right)
{
	const char *a = ((const struct view_mount *)left)->destination,
		   *b = ((const struct view_mount *)right)->destination;
	const int last = streq(a, VIEW_INIT) - streq(b, VIEW_INIT);

	return last != 0 ? last : strcmp(a, b);
}

static int make_point(int root, const char *path, bool is_file)
{
	autoclose int point = beneath_open(
		root, path, is_file ? O_PATH : O_PATH | O_DIRECTORY,
		BENEATH_NO_SYMLINKS | (is_file ? BENEATH_MAKE_FILE : BENEATH_MAKE_DIR));

	return point < 0 ? point : 0;
}

/* `path` as a path in the private home, if that is where it lies. */
static const char *in_private_home(const struct view *view, const char *path,
                                   const struct view_mount *except)
{
	const struct view_mount *holder = holder_of(view, path, except);
	const char *home = view->project->home;

	if (!holder || !path_is_within(holder->destination, home) ||
	    !path_is_within(holder->source, path_join(view->project->arena,
	                                              view->project->directory, PROJECT_HOME)))
		return nullptr;
	return path + strlen(home);
}

/* An earlier sandbox may have left a link there, which would lead a mount somewhere else. */
static int furnish_home(const struct view *view)
{
	const int home = view->project->private_home;
	const char *place;

	FOREACH (link, view->links)
		if ((place = in_private_home(view, link->key, nullptr)))
			TRY(files_refresh_link(home, place, link->value));
	FOREACH (mount, view->mounts)
		if ((place = in_private_home(view, mount->destination, mount)))
			TRY(make_point(home, place, mount->is_file));
	return 0;
}

static bool has_mount_within(const struct view *view, const char *path)
{
	FOREACH (mount, view->mounts)
		if (path_is_within(mount->destination, path))
			return true;
	return false;
}

static int furnish_root(const struct view *view, int root)
{
	/* A link such as /var/tmp gives way to a workspace that lies there. */
	FOREACH (link, view->links)
		if (!holder_of(view, link->key, nullptr) && !has_mount_within(view, link->key))
			TRY(files_refresh_link(root, link->key, link->value));
	FOREACH (mount, view->mounts)
		if (!holder_of(view, mount->destination, mount))
			TRY(make_point(root, mount->destination, mount->is_file));
	return 0;
}

static uint64_t hash_layout(const struct view *view)
{
	uint64_t hash = 0;

	FOREACH (link, view->links)
		if (!holder_of(view, link->key, nullptr))
			hash = hash_text(hash_text(hash, link->key), link->value);
	FOREACH (mount, view->mounts)
		if (!holder_of(view, mount->destination, mount))
			hash = hash_text(hash + mount->is_file, mount->destination);
	return hash;
}

/* A root is named after its layout, so it is made once, and never changes under a sandbox. */
static int make_root(const struct view *view, const char *path)
{
	const char *draft = arena_printf(view->project->arena, "%s.draft", path);
	autoclose int root = -1;

	TRY(files_remove(AT_FDCWD, draft));
	if (mkdir(draft, 0755) < 0 || (root = open(draft, O_PATH | O_CLOEXEC)) < 0)
		return fail_errno("create %s", draft);
	TRY(furnish_root(view, root));
	return rename(draft, path) < 0 ? fail_errno("create %s", path) : 0;
}

int view_finish(struct view *view, const char **root)
{
	const struct project *project = view->project;

	qsort(view->mounts.items, view->mounts.count, sizeof(*view->mounts.items), compare_mounts);
	if (furnish_home(view) < 0)
		return project_fail_in_home(project);
	*root = arena_printf(project->arena, "%s/" PROJECT_ROOTS "/%016" PRIx64, project->directory,
	                     hash_layout(view));
	return access(*root, F_OK) == 0 ? 0 : make_root(view, *root);
}
