/* Removing a cgroup, with whatever the container made or left in it. */
#include "cgroup/cgroup.h"

#include <signal.h>

#include "base/error.h"
#include "cgroup/members.h"
#include "cgroup/systemd.h"

static void remove_descendants(int parent, const char *name)
{
	autoclosedir DIR *stream = dir_open(parent, name);
	const struct dirent *entry;

	while (stream && (entry = dir_next(stream))) {
		if (entry->d_type != DT_DIR)
			continue;
		remove_descendants(dirfd(stream), entry->d_name);
		unlinkat(dirfd(stream), entry->d_name, AT_REMOVEDIR);
	}
}

static int remove_directory(struct cgroup *cgroup, const struct hierarchy *hierarchy)
{
	struct backoff backoff = { 0 };

	/* Nearly always it is empty by now, so try before looking. */
	while (rmdir(hierarchy->path) < 0 && errno != ENOENT) {
		if (errno != EBUSY)
			return fail_errno("remove cgroup %s", hierarchy->path);
		if (!backoff_wait(&backoff))
			return fail(EBUSY, "cgroup %s holds processes that do not die",
			            hierarchy->path);
		TRY(cgroup_signal(cgroup, SIGKILL));
		remove_descendants(AT_FDCWD, hierarchy->path);
	}
	return 0;
}

static void remove_parents(const struct hierarchy *hierarchy)
{
	autofree char *path = xasprintf("%s", hierarchy->path);

	do
		*strrchr(path, '/') = '\0';
	while (strlen(path) >= hierarchy->first_made && rmdir(path) == 0);
}

int cgroup_destroy(struct cgroup *cgroup, bool with_parents)
{
	const struct hierarchy *tracker = cgroup_tracker(cgroup);

	/* Stopping a unit that has processes would give them seconds to react to SIGTERM. */
	if (cgroup->unit) {
		TRY(cgroup_signal(cgroup, SIGKILL));
		TRY(systemd_stop(cgroup));
	}
	/* The tracker goes last, since it is where the others' stragglers are found. */
	FOREACH (hierarchy, cgroup->hierarchies)
		if (hierarchy != tracker)
			TRY(remove_directory(cgroup, hierarchy));
	if (tracker)
		TRY(remove_directory(cgroup, tracker));
	FOREACH (hierarchy, cgroup->hierarchies)
		if (with_parents && hierarchy->first_made > 0)
			remove_parents(hierarchy);
	return 0;
}
