#include "sandbox/layout.h"

#include "base/beneath.h"
#include "base/error.h"
#include "sandbox/files.h"

/* A sandbox has its own of these. */
#define OWN_DIRECTORIES "dev proc run sys tmp"
#define INIT_PROGRAM PKGLIBEXECDIR "/agentbox-init"
#define PROCESSORS "/sys/devices/system"

static const char *const system_directories[] = {
	"usr", "etc", "opt", "bin", "sbin", "lib", "lib32", "lib64", "libx32", "snap", "nix/store",
};

int layout_check(const struct project *project, const struct sandbox_options *options)
{
	const char *cwd = project->cwd, *exposed = project_too_wide(project, cwd);

	if ((project->git_dir && path_is_within(cwd, project->git_dir)) ||
	    (access("HEAD", F_OK) == 0 && access("objects", F_OK) == 0))
		exposed = "the repository's hooks and settings";
	if (exposed && !project_names(project, options->write, cwd))
		return fail(EPERM,
		            "starting in %s would give the sandbox %s: start in a project's "
		            "directory, or allow it with --write .",
		            cwd, exposed);
	if (exposed && options->discard)
		return fail(EINVAL, "--discard needs a project's directory, and not %s", cwd);
	return 0;
}

/* Gives the sandbox `name` in its root, from the root directory `from`. */
static void add_top_level(struct view *view, const char *from, const char *name,
                          enum view_access access)
{
	struct arena *arena = view->project->arena;
	const char *source = path_join(arena, from, name), *place = path_join(arena, "/", name);
	struct stat info;

	if (lstat(source, &info) < 0)
		return;
	if (S_ISDIR(info.st_mode))
		view_bind(view, source, place, access);
	else if (S_ISLNK(info.st_mode) && (source = files_link_target(arena, AT_FDCWD, source)))
		*LIST_APPEND(arena, view->links) = (struct pair){ place, source };
}

/* Entry by entry, so that no mount point has to be made in it. */
static int add_root(struct view *view, const char *from, enum view_access access)
{
	const struct project *project = view->project;
	autoclosedir DIR *stream = opendir(from);
	const struct dirent *entry;

	if (!stream)
		return fail_errno("%s", from);
	while ((entry = dir_next(stream))) {
		const char *place = path_join(project->arena, "/", entry->d_name);
		const bool is_in_the_way = !streq(from, "/") && !streq(place, "/usr") &&
		                           (path_is_within(project->top, place) ||
		                            path_is_within(project->home, place));

		if (!is_in_the_way && !text_has_word(OWN_DIRECTORIES, " ", entry->d_name))
			add_top_level(view, from, entry->d_name, access);
	}
	return 0;
}

static int add_system(struct view *view, const char *rootfs)
{
	struct arena *arena = view->project->arena;

	if (rootfs) {
		const char *real = path_real(arena, rootfs);

		if (!real)
			return fail_errno("--rootfs %s", rootfs);
		if (add_root(view, real, VIEW_READ) < 0)
			return fail_within(-EINVAL, "--rootfs");
	} else {
		FOREACH_IN_TABLE (name, system_directories)
			add_top_level(view, "/", *name, VIEW_READ);
	}
	return 0;
}

static int add_own(struct view *view, const struct policy *policy, const char *scratch)
{
	struct arena *arena = view->project->arena;
	const char *init = path_real(arena, INIT_PROGRAM);
	const bool is_vm = policy->isolation == ISOLATION_VM;

	view_add(view, "/proc", "proc", "nosuid nodev noexec");
	/* With a gateway the mounts are made in the caller's network, which a sysfs would show. */
	if (policy->network && !is_vm)
		view_bind(view, PROCESSORS, PROCESSORS, VIEW_READ);
	else
		view_add(view, "/sys", "sysfs", "nosuid nodev noexec ro");
	view_add(view, "/dev", "tmpfs", "nosuid mode=755");
	view_add(view, "/dev/pts", "devpts", "nosuid noexec ptmxmode=0666 mode=0620");
	view_add(view, "/tmp", "tmpfs", "nosuid nodev mode=1777");
	*LIST_APPEND(arena, view->links) = (struct pair){ "/var/tmp", "../tmp" };
	if (!init)
		return fail_errno("%s", INIT_PROGRAM);
	view_bind(view, init, VIEW_INIT, VIEW_READ)->is_file = true;
	/* With no name server listed, programs ask the loopback, where init listens. */
	if (!policy->network)
		view_cover(view, path_real(arena, "/etc/resolv.conf"));
	if (!is_vm)
		return 0;
	/* Elsewhere /dev is the user's own, and init makes a directory there. */
	view_add(view, "/dev/shm", "tmpfs", "nosuid nodev mode=1777");
	/* The host can enforce covers only outside the guest's own file systems. */
	view_bind(view, path_join(arena, scratch, "tmp"), "/tmp", VIEW_WRITE);
	return dir_make_all(path_join(arena, scratch, "tmp"), 0700);
}

/*
 * Each directory on the way to the workspace is a mount point, which cannot be renamed. Otherwise
 * one sandbox could move it while another starts, and the covers of that one would miss.
 */
static void add_home(struct view *view)
{
	const struct project *project = view->project;
	struct arena *arena = project->arena;
	const char *private = path_join(arena, project->directory, PROJECT_HOME);

	view_bind(view, private, project->home, VIEW_WRITE);
	for (const char *way = path_parent(arena, project->top); path_is_within(way, project->home);
	     way = path_parent(arena, way))
		view_bind(view, arena_printf(arena, "%s%s", private, way + strlen(project->home)),
		          way, VIEW_WRITE);
}

static int show(struct view *view, const char *real, enum view_access access)
{
	const struct project *project = view->project;
	size_t kept = 0;

	/* The real home takes the place of the private one. */
	FOREACH (mount, view->mounts)
		if (!path_is_within(mount->destination, real) ||
		    streq(mount->destination, "/tmp") ||
		    !path_is_within(mount->source, project->directory))
			view->mounts.items[kept++] = *mount;
	view->mounts.count = kept;
	return streq(real, "/") ? add_root(view, real, access) : view_show(view, real, access);
}

static int add_named(struct view *view, string_list paths, enum view_access access)
{
	const struct project *project = view->project;

	FOREACH (path, paths) {
		const char *whole = project_expand(project, project->cwd, *path), *real;
		int result = is_set(*path) ? view_resolve(view, whole, &real)
		                           : fail(EINVAL, "the path is empty");

		/* The command can make it, and then it is not hidden. */
		if (result == -ENOENT && access == VIEW_WRITE &&
		    path_is_within(path_clean(project->arena, whole), project->cwd))
			continue;
		/* In the workspace, --read only takes a cover away. */
		if (result == 0 && (access == VIEW_WRITE || !path_is_within(real, project->top)))
			result = show(view, real, access);
		if (result < 0)
			return fail_within(result, access == VIEW_WRITE ? "--write" : "--read");
	}
	return 0;
}

int layout_build(struct view *view, const struct sandbox_options *options,
                 const struct policy *policy, const char *scratch)
{
	const struct project *project = view->project;
	bool whole = streq(project->top, project->cwd) || options->discard;

	TRY(add_system(view, options->rootfs));
	TRY(add_own(view, policy, scratch));
	add_home(view);
	TRY(add_named(view, options->read, VIEW_READ));
	TRY(add_named(view, options->write, VIEW_WRITE));
	if (streq(project->top, "/"))
		return 0;
	FOREACH (area, view->writable)
		whole |= path_is_within(project->top, *area);
	/* From a subdirectory, git still has to read the whole work tree. */
	view_bind(view, project->top, project->top, whole ? VIEW_WRITE : VIEW_READ);
	if (!whole)
		view_bind(view, project->cwd, project->cwd, VIEW_WRITE);
	return 0;
}
