#include "container/environment.h"

#include <sys/stat.h>

#include "base/beneath.h"
#include "base/error.h"
#include "base/passwd.h"

const char *environment_value(string_list env, const char *prefix)
{
	const char *value = nullptr;

	FOREACH (entry, env)
		if (text_after(*entry, prefix))
			value = *entry + strlen(prefix);
	return value;
}

static const char *home_of(struct arena *arena, int root, uint32_t uid)
{
	autoclose int fd = beneath_open(root, "/etc/passwd", O_RDONLY | O_NOCTTY | O_NONBLOCK, 0);
	const char *home = nullptr;
	struct buffer passwd;
	struct stat info;

	/* The files of a procfs have no size. A link there would be read with our privileges. */
	if (fd >= 0 && fstat(fd, &info) == 0 && S_ISREG(info.st_mode) && info.st_size > 0 &&
	    fd_read_all(arena, fd, PASSWD_MAX_SIZE, &passwd) == 0)
		home = passwd_field(arena, passwd, uid, PASSWD_HOME);
	return home ? home : "/";
}

static int compare_names(const char *a, const char *b)
{
	while (*a == *b && *a != '=')
		a++, b++;
	return *a - *b;
}

/* Orders pointers into one array by the entry's name, and then by their place. */
static int compare_places(const void *left, const void *right)
{
	const char **const a = *(const char **const *)left,
			   **const b = *(const char **const *)right;
	const int order = compare_names(*a, *b);

	return order != 0 ? order : (a > b) - (a < b);
}

static void keep_last_of_each(struct arena *arena, string_list *env)
{
	const char ***places = arena_alloc(arena, env->count, sizeof(*places));
	size_t kept = 0;

	for (size_t i = 0; i < env->count; i++)
		places[i] = &env->items[i];
	qsort(places, env->count, sizeof(*places), compare_places);
	for (size_t i = 0; i + 1 < env->count; i++)
		if (compare_names(*places[i], *places[i + 1]) == 0)
			*places[i] = nullptr;
	FOREACH (entry, *env)
		if (*entry)
			env->items[kept++] = *entry;
	env->count = kept;
	env->items[kept] = nullptr;
}

string_list environment_build(struct arena *arena, int root, const struct oci_process *process)
{
	string_list env = { arena_list(arena, 0, sizeof(*env.items)), 0 };

	FOREACH (entry, process->env)
		*LIST_APPEND(arena, env) = *entry;
	if (!is_set(environment_value(env, "HOME=")))
		*LIST_APPEND(arena, env) =
			arena_printf(arena, "HOME=%s", home_of(arena, root, process->user.uid));
	keep_last_of_each(arena, &env);
	return env;
}

static int check_executable(const char *path)
{
	struct stat info;

	if (stat(path, &info) < 0)
		return fail_errno("exec: \"%s\": stat %s", path, path);
	if (!S_ISREG(info.st_mode))
		return fail(EACCES, "exec: \"%s\": %spermission denied", path,
		            S_ISDIR(info.st_mode) ? "is a directory: " : "");
	if (faccessat(AT_FDCWD, path, X_OK, AT_EACCESS) < 0)
		return fail_errno("exec: \"%s\"", path);
	return 0;
}

int environment_find_program(struct arena *arena, string_list env, const char *name,
                             const char **out)
{
	const char *search = environment_value(env, "PATH=");
	const char *directory;
	char *rest;

	if (strchr(name, '/')) {
		*out = name;
		return check_executable(name);
	}
	rest = is_set(search) ? arena_printf(arena, "%s", search) : nullptr;
	while ((directory = strsep(&rest, ":"))) {
		*out = arena_printf(arena, "%s/%s", *directory ? directory : ".", name);
		if (check_executable(*out) == 0)
			return 0;
	}
	return fail(ENOENT, "exec: \"%s\": executable file not found in $PATH", name);
}
