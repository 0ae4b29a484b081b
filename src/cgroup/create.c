/* Making a cgroup's directories, ready to take a process. */
#include "cgroup/cgroup.h"

#include <sys/stat.h>

#include "base/beneath.h"
#include "base/error.h"
#include "base/log.h"
#include "cgroup/members.h"

enum {
	MAX_RACES = 8
};

int cgroup_check_unused(const struct cgroup *cgroup)
{
	autoarena struct arena arena = {};
	pid_list pids = {};

	if (cgroup->hierarchies.count == 0 || access(cgroup_tracker(cgroup)->path, F_OK) < 0)
		return 0;
	TRY(cgroup_list(&arena, cgroup, &pids));
	if (pids.count > 0 || cgroup_is_frozen(cgroup))
		return fail(EBUSY, "linux.cgroupsPath: %s is %s", cgroup_tracker(cgroup)->path,
		            pids.count > 0 ? "not empty" : "frozen");
	return 0;
}

/* Makes the first `length` bytes of the path, and before that its parents if need be. */
static int make_directory(struct hierarchy *hierarchy, size_t length)
{
	autofree char *path = xasprintf("%.*s", (int)length, hierarchy->path);

	/* A failed create beside this one may take a parent away again. */
	for (int attempt = 0; mkdir(path, 0755) < 0; attempt++) {
		if (errno == EEXIST)
			return 0;
		if (errno != ENOENT || attempt == MAX_RACES || length <= strlen(hierarchy->mount))
			return fail_errno("create cgroup %s", path);
		TRY(make_directory(hierarchy, (size_t)(strrchr(path, '/') - path)));
	}
	if (hierarchy->first_made == 0 || length < hierarchy->first_made)
		hierarchy->first_made = length;
	return 0;
}

static int read_in(struct arena *arena, const char *directory, const char *file, char **out)
{
	struct buffer content;

	TRY(file_read(arena, AT_FDCWD, arena_printf(arena, "%s/%s", directory, file), 1 << 16,
	              &content));
	*out = strsep(&content.data, "\n");
	return 0;
}

/* A new v1 cpuset has no CPUs and no memory nodes, and takes no process until it has. */
static int inherit_cpuset(struct arena *arena, const char *directory, const char *file, char **out)
{
	TRY(read_in(arena, directory, file, out));
	if (**out)
		return 0;
	TRY(inherit_cpuset(arena, path_parent(arena, directory), file, out));
	return file_write_setting(AT_FDCWD, arena_printf(arena, "%s/%s", directory, file), *out);
}

/*
 * Passes each of the root's controllers down to `directory`. Some will not be ours to have, which
 * matters only if a limit needs one: writing that limit then fails.
 */
static int enable_controllers(struct arena *arena, const char *mount, const char *directory,
                              const char *wanted)
{
	const char *parent = path_parent(arena, directory);
	const char *control = arena_printf(arena, "%s/cgroup.subtree_control", parent);
	char *present, *offered;
	const char *name;

	TRY(read_in(arena, directory, "cgroup.controllers", &present));
	if (streq(present, wanted))
		return 0;
	if (!streq(parent, mount))
		TRY(enable_controllers(arena, mount, parent, wanted));
	TRY(read_in(arena, parent, "cgroup.controllers", &offered));
	while ((name = strsep(&offered, " ")))
		if (*name && !text_has_word(present, " ", name) &&
		    file_write_setting(AT_FDCWD, control, arena_printf(arena, "+%s", name)) < 0)
			log_debug("%s", error_text());
	return 0;
}

int hierarchy_create(struct hierarchy *hierarchy, bool all_controllers)
{
	autoarena struct arena arena = {};
	char *value;

	TRY(make_directory(hierarchy, strlen(hierarchy->path)));
	if (text_has_word(hierarchy->controllers, ",", "cpuset")) {
		TRY(inherit_cpuset(&arena, hierarchy->path, "cpuset.cpus", &value));
		TRY(inherit_cpuset(&arena, hierarchy->path, "cpuset.mems", &value));
	}
	if (hierarchy_is_v2(hierarchy) && all_controllers) {
		TRY(read_in(&arena, hierarchy->mount, "cgroup.controllers", &value));
		TRY(enable_controllers(&arena, hierarchy->mount, hierarchy->path, value));
	}
	return 0;
}
