#include "sandbox/covers.h"

#include <glob.h>

#include "base/beneath.h"
#include "base/error.h"
#include "sandbox/files.h"

/* Root has no capabilities inside, but it owns these. */
static const char *const secrets_of_root[] = {
	"/etc/shadow",  "/etc/shadow-",     "/etc/gshadow",       "/etc/gshadow-",
	"/etc/sudoers", "/etc/ssl/private", "/etc/krb5.keytab",   "/etc/pki/tls/private",
	"/etc/ssh",     "/etc/wireguard",   "/etc/letsencrypt",   "/etc/NetworkManager",
	"/etc/docker",  "/etc/kubernetes",  "/etc/apt/auth.conf", "/etc/apt/auth.conf.d",
};

bool covers_exempt(const struct view *view, const struct sandbox_options *options, const char *real)
{
	const struct project *project = view->project;
	const string_list flags[] = { options->read, options->write };
	const char *named;

	/* Not through a link that the command has put there meanwhile. */
	FOREACH_IN_TABLE (paths, flags)
		FOREACH (path, *paths)
			if (view_locate(view, project_expand(project, project->cwd, *path),
			                &named) == 0 &&
			    streq(named, real))
				return true;
	return false;
}

/* Covers a secret, which the guard is to keep covered. */
static bool hide_real(struct view *view, const char *real)
{
	if (!view_cover(view, real))
		return false;
	*LIST_APPEND(view->project->arena, view->hidden) = real;
	return true;
}

static void hide(struct view *view, const char *path)
{
	if (access(path, F_OK) == 0)
		hide_real(view, path_real(view->project->arena, path));
}

/* A pattern with a slash is a path. Returns it in full, or nullptr for a pattern of names. */
static const char *as_path(const struct project *project, const char *pattern)
{
	const char *slash = strchr(pattern, '/');

	if (!slash || !slash[1])
		return nullptr;
	return path_clean(project->arena, project_expand(project, project->cwd, pattern));
}

string_list covers_patterns(const struct project *project, const struct sandbox_options *options)
{
	string_list patterns = {};

	FOREACH (pattern, options->hide) {
		const char *path = as_path(project, *pattern);

		if (!path)
			*LIST_APPEND(project->arena, patterns) =
				arena_strndup(project->arena, *pattern, strcspn(*pattern, "/"));
		else if (path_is_within(path, project->top))
			*LIST_APPEND(project->arena, patterns) = project_from_top(project, path);
	}
	return patterns;
}

static void hide_matches(struct view *view, const char *pattern)
{
	glob_t matches;

	if (glob(pattern, GLOB_NOSORT, nullptr, &matches) != 0)
		return;
	for (size_t i = 0; i < matches.gl_pathc; i++)
		hide(view, matches.gl_pathv[i]);
	globfree(&matches);
}

int covers_protect(struct view *view, const struct sandbox_options *options, const char *path)
{
	const struct project *project = view->project;
	const char *real;
	const int result = view_locate(view, project_expand(project, project->cwd, path), &real);

	if (result < 0 || !view_is_writable(view, real))
		return result == -EPERM ? result : 0;
	view_bind(view, real, real, VIEW_READ)->is_file = true;
	/* A mount point cannot be renamed. On an overlay, that changes nothing outside. */
	for (const char *way = path_parent(project->arena, real);
	     view_is_writable(view, way) && !streq(way, "/");
	     way = path_parent(project->arena, way))
		if (!(options->discard && path_is_within(way, project->top)))
			view_pin(view, way);
	return 0;
}

static int hide_found(struct view *view, const struct sandbox_options *options, const char *found,
                      string_list *hidden)
{
	const struct project *project = view->project;
	const char *path = path_join(project->arena, project->top, found);
	const char *real = path_real(project->arena, path);

	/* Gone meanwhile, or a link to what is not shown anyway. */
	if (real ? !path_is_within(real, project->top)
	         : errno == ENOENT || files_link_target(project->arena, AT_FDCWD, path))
		return 0;
	if (real && (covers_exempt(view, options, real) || !view_shows(view, real)))
		return 0;
	if (!real || !hide_real(view, real))
		return fail(EPERM,
		            "cannot hide %s, which cannot be read or holds the current directory",
		            path);
	*LIST_APPEND(project->arena, *hidden) = project_from_top(project, real) + 1;
	return 0;
}

int covers_add(struct view *view, const struct sandbox_options *options,
               const struct survey *survey, string_list *hidden)
{
	const struct project *project = view->project;
	const char *path;

	FOREACH (entry, survey->found)
		if (survey_hides(entry))
			TRY(hide_found(view, options, entry->path, hidden));
	FOREACH (pattern, options->hide)
		if ((path = as_path(project, *pattern)) && !path_is_within(path, project->top))
			hide_matches(view, path);
	if (view_shows(view, project->state))
		hide(view, project->state);
	hide(view, PKGCONFDIR);
	if (geteuid() == 0)
		FOREACH_IN_TABLE (secret, secrets_of_root)
			if (!project_names(project, options->read, *secret))
				hide(view, *secret);
	return 0;
}
