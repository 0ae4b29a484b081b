#include "sandbox/settings.h"

#include <stdio.h>

#include "base/error.h"
#include "base/log.h"
#include "sandbox/files.h"
#include "sandbox/words.h"

#define PIP_NAMED_FILE ".config/pip/named.conf"

static const char plain_variables[] =
	"TERM COLORTERM NO_COLOR LANG LANGUAGE LC_* TZ USER LOGNAME SHELL EDITOR VISUAL PAGER "
	"GIT_AUTHOR_* GIT_COMMITTER_* VIRTUAL_ENV CONDA_PREFIX PYENV_ROOT PYENV_VERSION JAVA_HOME "
	"GOROOT GOPROXY RUSTUP_HOME RUSTUP_TOOLCHAIN PIP_INDEX_URL PIP_EXTRA_INDEX_URL "
	"PIP_NO_INDEX PIP_FIND_LINKS PIP_TRUSTED_HOST UV_INDEX_URL UV_DEFAULT_INDEX "
	"UV_EXTRA_INDEX_URL NPM_CONFIG_REGISTRY NPM_CONFIG_@*:REGISTRY NPM_CONFIG_STRICT_SSL";

static const char authority_variables[] = "SSL_CERT_FILE REQUESTS_CA_BUNDLE CURL_CA_BUNDLE "
					  "NODE_EXTRA_CA_CERTS GIT_SSL_CAINFO PIP_CERT "
					  "NPM_CONFIG_CAFILE";

static const struct format {
	const char *separators, *keys, *authority_key;
	bool has_continuations; /* an indented line goes on with the value above */
} pip = { "=:",
	  "index[-_]url extra[-_]index[-_]url no[-_]index find[-_]links trusted[-_]host index cert",
	  "cert", true },
  npm = { "=", "registry @*:registry ca ca\\[] cafile strict-ssl ignore-scripts", "cafile" };

const char *settings_without_credentials(struct arena *arena, const char *text)
{
	char *copy = arena_strndup(arena, text, strlen(text)), *end = copy;

	while (*text) {
		const char *host = text_after(text, "https://"), *at;

		host = host ? host : text_after(text, "http://");
		if (!host) {
			*end++ = *text++;
			continue;
		}
		end = mempcpy(end, text, (size_t)(host - text));
		at = memrchr(host, '@', strcspn(host, "/ \t\n"));
		text = at ? at + 1 : host;
	}
	*end = '\0';
	return copy;
}

static char *trimmed(struct arena *arena, const char *text, size_t length)
{
	static const char padding[] = " \t\r\"'";

	while (length > 0 && strchr(padding, text[length - 1]))
		length--;
	for (; length > 0 && strchr(padding, *text); length--)
		text++;
	return arena_strndup(arena, text, length);
}

static void add_authority(struct view *view, struct settings *settings, const char *path)
{
	const char *real;
	struct stat info;

	/* The gateway trusts these too, so none may be a sandbox's to write. */
	if (view_resolve(view, project_expand(view->project, view->project->cwd, path), &real) <
	            0 ||
	    view_is_writable(view, real) || stat(real, &info) < 0 || !S_ISREG(info.st_mode))
		return;
	view_offer(view, real);
	*LIST_APPEND(view->project->arena, settings->authorities) = real;
}

/* npm reads ${NAME} from an environment that the sandbox will not have. */
static const char *with_variables(struct arena *arena, const char *line)
{
	const char *start = strstr(line, "${"), *end = start ? strchr(start, '}') : nullptr;
	const char *value;

	if (!end || !(value = getenv(arena_strndup(arena, start + 2, (size_t)(end - start - 2)))))
		return line;
	return arena_printf(arena, "%.*s%s%s", (int)(start - line), line, value,
	                    with_variables(arena, end + 1));
}

/*
 * The lines of `text` that open a section or set one of the format's keys. Unless it is the
 * caller's own, it gets none of their variables or files.
 */
static const char *filter(struct view *view, struct settings *settings, const struct format *format,
                          char *text, bool is_own)
{
	struct arena *arena = view->project->arena;
	char *rest = text + (text_after(text, "\xef\xbb\xbf") ? 3 : 0);
	autofree char *kept = nullptr;
	size_t size, key_indent = SIZE_MAX;
	FILE *out = allocated(open_memstream(&kept, &size));
	bool keeping = false;

	for (const char *line; (line = strsep(&rest, "\n"));) {
		const size_t indent = strspn(line, " \t\r");
		const size_t key_length = strcspn(line, format->separators);
		const char *key = trimmed(arena, line, key_length);

		if (strchr("#;", line[indent]))
			continue;
		if (!format->has_continuations || indent <= key_indent) {
			keeping = *key == '[' || words_match(format->keys, key);
			key_indent = *key == '[' ? SIZE_MAX : indent;
		}
		if (!keeping)
			continue;
		line = settings_without_credentials(arena,
		                                    is_own ? with_variables(arena, line) : line);
		if (is_own && streq(key, format->authority_key) && line[key_length])
			add_authority(view, settings,
			              trimmed(arena, line + key_length + 1,
			                      strlen(line + key_length + 1)));
		(void)fprintf(out, "%s\n", line);
	}
	(void)fclose(out);
	return arena_printf(arena, "%s", kept);
}

/* Returns whether the caller has such a file. One that cannot be read is never passed over. */
static int carry(struct view *view, struct settings *settings, const struct format *format,
                 const char *source, const char *place)
{
	const struct project *project = view->project;
	struct buffer text;
	const int result = view_read(view, project_expand(project, project->cwd, source), &text);

	if (result == -EPERM)
		log_warning("the settings in %s are not used: %s", source, error_text());
	if (result == -EPERM || result == -ENOENT || result == -ENOTDIR)
		return false;
	TRY(result);
	if (files_refresh(project->private_home, place,
	                  filter(view, settings, format, text.data, result == 0)) < 0)
		return project_fail_in_home(project);
	return true;
}

static const char *variable_or(const char *name, const char *otherwise)
{
	const char *value = getenv(name);

	return is_set(value) ? value : otherwise;
}

static int carry_files(struct view *view, struct settings *settings)
{
	struct arena *arena = view->project->arena;
	const char *named = getenv("PIP_CONFIG_FILE");
	int found = false;

	TRY(carry(view, settings, &npm,
	          variable_or("NPM_CONFIG_USERCONFIG",
	                      variable_or("npm_config_userconfig", "~/.npmrc")),
	          ".npmrc"));
	TRY(carry(view, settings, &pip, "~/.pip/pip.conf", ".pip/pip.conf"));
	TRY(carry(view, settings, &pip,
	          path_join(arena, variable_or("XDG_CONFIG_HOME", "~/.config"), "pip/pip.conf"),
	          ".config/pip/pip.conf"));
	if (is_set(named))
		TRY(found = carry(view, settings, &pip, named, PIP_NAMED_FILE));
	if (found)
		*LIST_APPEND(arena, settings->env) = arena_printf(
			arena, "PIP_CONFIG_FILE=%s/" PIP_NAMED_FILE, view->project->home);
	return 0;
}

int settings_carry(struct view *view, struct settings *out)
{
	struct arena *arena = view->project->arena;

	for (char **entry = environ; *entry; entry++) {
		const size_t length = strcspn(*entry, "=");
		const char *name = arena_strndup(arena, *entry, length);

		if (!(*entry)[length])
			continue;
		if (words_match(authority_variables, name))
			add_authority(view, out, *entry + length + 1);
		else if (!words_match(plain_variables, name))
			continue;
		*LIST_APPEND(arena, out->env) = settings_without_credentials(arena, *entry);
	}
	*LIST_APPEND(arena, out->env) = arena_printf(arena, "HOME=%s", view->project->home);
	*LIST_APPEND(arena, out->env) = arena_printf(arena, "PWD=%s", view->project->cwd);
	return carry_files(view, out);
}

int settings_add_env(struct arena *arena, string_list given, struct settings *settings)
{
	FOREACH (entry, given) {
		if (strcspn(*entry, "=") == 0)
			return fail(EINVAL, "--env: \"%s\" is not NAME or NAME=VALUE", *entry);
		if (strchr(*entry, '='))
			*LIST_APPEND(arena, settings->env) = *entry;
		else if (getenv(*entry))
			*LIST_APPEND(arena, settings->env) =
				arena_printf(arena, "%s=%s", *entry, getenv(*entry));
	}
	return 0;
}
