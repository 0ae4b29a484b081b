#include "sandbox/tools.h"

#include "base/beneath.h"
#include "sandbox/files.h"

enum {
	MAX_DEPTH = 3 /* as from ~/.local/bin to a pipx environment to pyenv's Python */
};

/*
 * A directory with one of these is an installation, and is shown whole. Any other may be a project
 * or hold credentials, as ~/.cargo does, so only its bin and lib are shown.
 */
static const char *const marks_of_installation[] = {
	"shims", "libexec", "pyvenv.cfg", "conda-meta", "pkg/tool", "lib/jvm.cfg", "Cellar",
};

static void show_directory(struct view *view, const char *real, int depth);

static bool is_installation(const struct project *project, const char *prefix)
{
	if (project_too_wide(project, prefix) ||
	    streq(prefix, path_join(project->arena, project->home, ".local")))
		return false;
	FOREACH_IN_TABLE (mark, marks_of_installation)
		if (access(path_join(project->arena, prefix, *mark), F_OK) == 0)
			return true;
	return false;
}

static void show_prefix(struct view *view, const char *prefix)
{
	const struct project *project = view->project;
	struct arena *arena = project->arena;
	const char *rustup = getenv("RUSTUP_HOME");

	view_offer(view,
	           is_installation(project, prefix) ? prefix : path_join(arena, prefix, "lib"));
	if (access(path_join(arena, prefix, "bin/rustup"), F_OK) == 0)
		view_offer(view,
		           project_expand(project, "/", is_set(rustup) ? rustup : "~/.rustup"));
}

static void show_program(struct view *view, const char *path, int depth)
{
	struct arena *arena = view->project->arena;
	const char *real, *packages, *directory;
	struct stat info;

	if (view_resolve(view, path, &real) < 0 || view_shows(view, real) ||
	    stat(real, &info) < 0 || !S_ISREG(info.st_mode) || !(info.st_mode & 0111))
		return;
	directory = path_parent(arena, real);
	packages = strstr(real, "/node_modules/");
	if (packages)
		view_offer(view,
		           arena_printf(arena, "%.*s/node_modules", (int)(packages - real), real));
	else if (streq(strrchr(directory, '/'), "/bin") && depth < MAX_DEPTH)
		show_directory(view, directory, depth + 1);
	else
		view_offer(view, real);
}

static void show_directory(struct view *view, const char *real, int depth)
{
	struct arena *arena = view->project->arena;
	autoclosedir DIR *stream = opendir(real);
	const struct dirent *entry;

	if (text_has_word("/bin /sbin /shims", " ", strrchr(real, '/')))
		show_prefix(view, path_parent(arena, real));
	view_offer(view, real);
	while (stream && (entry = dir_next(stream)))
		if (files_type(stream, entry) == DT_LNK)
			show_program(view, path_join(arena, real, entry->d_name), depth);
}

const char *tools_show(struct view *view, const char *search, const char *command)
{
	struct arena *arena = view->project->arena;
	char *rest = arena_printf(arena, "%s", search);
	const char *inside = nullptr;

	for (const char *directory; (directory = strsep(&rest, ":"));) {
		const char *real;

		if (*directory == '/' && !view_shows(view, directory) &&
		    view_resolve(view, directory, &real) == 0 &&
		    !project_too_wide(view->project, real)) {
			if (!view_shows(view, real))
				show_directory(view, real, 0);
			/* No link can be made in the sandbox's /tmp before it starts. */
			if (path_is_within(directory, "/tmp"))
				directory = real;
		}
		/* The system's directories are searched for no link but the command's. */
		if (*directory == '/' && !strchr(command, '/') &&
		    files_link_target(arena, AT_FDCWD, path_join(arena, directory, command)))
			show_program(view, path_join(arena, directory, command), 0);
		inside = inside ? arena_printf(arena, "%s:%s", inside, directory) : directory;
	}
	if (*command == '/')
		show_program(view, command, 0);
	return inside;
}
