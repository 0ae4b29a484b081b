#include "cgroup/cgroup.h"

#include <linux/magic.h>
#include <sys/vfs.h>

#include "base/beneath.h"
#include "base/error.h"
#include "base/procfs.h"

#define HYBRID_V2_MOUNT CGROUP_ROOT "/unified"

struct hierarchy *cgroup_v2(const struct cgroup *cgroup)
{
	FOREACH (hierarchy, cgroup->hierarchies)
		if (hierarchy_is_v2(hierarchy))
			return hierarchy;
	return nullptr;
}

struct hierarchy *cgroup_hierarchy_of(const struct cgroup *cgroup, const char *controller)
{
	FOREACH (hierarchy, cgroup->hierarchies)
		if (text_has_word(hierarchy->controllers, ",", controller))
			return hierarchy;
	return cgroup_v2(cgroup);
}

static bool is_mounted(const char *path, long magic)
{
	struct statfs info;

	return statfs(path, &info) == 0 && info.f_type == magic;
}

bool cgroup_host_is_unified(void)
{
	return is_mounted(CGROUP_ROOT, CGROUP2_SUPER_MAGIC);
}

/*
 * Where convention puts a hierarchy, or nullptr if it is not there. Reading the mount table instead
 * would make every start slower with every container.
 */
static const char *find_mount(struct arena *arena, const char *controllers, bool unified)
{
	const char *name = text_after(controllers, "name=");
	const char *mount;

	if (unified)
		return *controllers ? nullptr : CGROUP_ROOT;
	if (!*controllers)
		return is_mounted(HYBRID_V2_MOUNT, CGROUP2_SUPER_MAGIC) ? HYBRID_V2_MOUNT : nullptr;
	mount = arena_printf(arena, CGROUP_ROOT "/%s", name ? name : controllers);
	if (is_mounted(mount, CGROUP_SUPER_MAGIC))
		return mount;
	/* Controllers that share a hierarchy each have a link to it. */
	mount = arena_strndup(arena, mount, strcspn(mount, ","));
	return is_mounted(mount, CGROUP_SUPER_MAGIC) ? mount : nullptr;
}

int cgroup_locate(struct arena *arena, struct cgroup *cgroup, int proc, pid_t pid, const char *path)
{
	const bool unified = cgroup_host_is_unified();
	struct buffer memberships;
	char *line;

	TRY(procfs_read(arena, proc, pid ? arena_printf(arena, "%d/cgroup", pid) : "self/cgroup",
	                &memberships));
	cgroup->hierarchies.count = 0;
	while ((line = strsep(&memberships.data, "\n"))) {
		struct hierarchy found = {};
		const char *inside = path;

		strsep(&line, ":");
		found.controllers = strsep(&line, ":");
		if (!line || !(found.mount = find_mount(arena, found.controllers, unified)))
			continue;
		/* A v2 cgroup that holds processes cannot give controllers to its children. */
		if (path[0] != '/')
			inside = arena_printf(arena, "%s/%s/%s", line, unified && *path ? ".." : "",
			                      path);
		inside = path_clean(arena, inside);
		if (*path && streq(inside, "/"))
			return fail(EINVAL, "linux.cgroupsPath: \"%s\" is the root cgroup", path);
		found.path = arena_printf(arena, "%s%s", found.mount, inside);
		*LIST_APPEND(arena, cgroup->hierarchies) = found;
	}
	return 0;
}

/* Whether the nearest part of the path that exists is the caller's to write. */
static bool is_writable(const struct hierarchy *hierarchy)
{
	autofree char *path = xasprintf("%s", hierarchy->path);

	while (faccessat(AT_FDCWD, path, W_OK, AT_EACCESS) < 0) {
		if (errno != ENOENT || streq(path, hierarchy->mount))
			return false;
		*strrchr(path, '/') = '\0';
	}
	return true;
}

void cgroup_keep_writable(struct cgroup *cgroup)
{
	size_t kept = 0;

	FOREACH (hierarchy, cgroup->hierarchies)
		if (is_writable(hierarchy))
			cgroup->hierarchies.items[kept++] = *hierarchy;
	cgroup->hierarchies.count = kept;
}

int hierarchy_open(struct hierarchy *hierarchy)
{
	if (hierarchy->fd == 0) {
		const int fd = open(hierarchy->path, O_PATH | O_DIRECTORY | O_CLOEXEC);

		if (fd < 0)
			return fail_errno("open cgroup %s", hierarchy->path);
		hierarchy->fd = fd;
	}
	return hierarchy->fd;
}

int hierarchy_read(struct arena *arena, struct hierarchy *hierarchy, const char *file,
                   const char **out)
{
	struct buffer content;
	int result;

	TRY(hierarchy_open(hierarchy));
	result = file_read(arena, hierarchy->fd, file, 64 << 20, &content);
	if (result < 0)
		return fail_within(result, "cgroup %s", hierarchy->path);
	if (content.size > 0 && content.data[content.size - 1] == '\n')
		content.data[content.size - 1] = '\0';
	*out = content.data;
	return 0;
}

int hierarchy_write(struct hierarchy *hierarchy, const char *file, const char *value)
{
	int result;

	TRY(hierarchy_open(hierarchy));
	result = file_write_setting(hierarchy->fd, file, value);
	return result < 0 ? fail_within(result, "cgroup %s", hierarchy->path) : 0;
}

void cgroup_close(struct cgroup *cgroup)
{
	FOREACH (hierarchy, cgroup->hierarchies) {
		if (hierarchy->fd != 0)
			close(hierarchy->fd);
		hierarchy->fd = 0;
	}
}

int cgroup_join_v1(const struct cgroup *cgroup)
{
	FOREACH (hierarchy, cgroup->hierarchies) {
		autofree char *tasks = xasprintf("%s/tasks", hierarchy->path);

		/*
		 * Moving any other task, or a whole process, takes a lock for which the kernel
		 * first waits out an RCU grace period: up to 20 ms on an idle host.
		 */
		if (!hierarchy_is_v2(hierarchy))
			TRY(file_write_setting(AT_FDCWD, tasks, "0"));
	}
	return 0;
}

int cgroup_delegate(struct cgroup *cgroup, uid_t owner)
{
	struct hierarchy *hierarchy = cgroup_v2(cgroup);
	autoarena struct arena arena = {};
	struct buffer files;
	const char *file;

	if (!hierarchy)
		return 0;
	TRY(hierarchy_open(hierarchy));
	TRY(file_read(&arena, AT_FDCWD, "/sys/kernel/cgroup/delegate", 4096, &files));
	/* The last line is empty, which stands for the directory itself. */
	while ((file = strsep(&files.data, "\n")))
		if (fchownat(hierarchy->fd, file, owner, (gid_t)-1, AT_EMPTY_PATH) < 0 &&
		    errno != ENOENT)
			return fail_errno("change the owner of %s/%s", hierarchy->path, file);
	return 0;
}
