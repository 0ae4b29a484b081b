/* Removing a cgroup, with whatever the container made or left in it. */
#include "cgroup/cgroup.h"

#include <signal.h>

#include "base/error.h"
#include "cgroup/members.h"
#include "cgroup/systemd.h"

static int remove_directory(struct cgroup *cgroup, const struct hierarchy *hierarchy)
{
	struct backoff backoff = {};

	/* Nearly always it is empty by now, so try before looking. */
	while (rmdir(hierarchy->path) < 0 && errno != ENOENT) {
		if (errno != EBUSY)
			return fail_errno("remove cgroup %s", hierarchy->path);
		if (!backoff_wait(&backoff))
			return fail(EBUSY, "cgroup %s holds processes that do not die",
			            hierarchy->path);
		TRY(cgroup_signal(cgroup, SIGKILL));
		TRY(hierarchy_remove_descendants(hierarchy));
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

static int remove_one(struct cgroup *cgroup, const struct hierarchy *hierarchy, bool undo)
{
	if (undo && hierarchy->first_made == 0 && !cgroup->unit)
		return 0;
	TRY(remove_directory(cgroup, hierarchy));
	if (undo && hierarchy->first_made > 0)
		remove_parents(hierarchy);
	return 0;
}

int cgroup_destroy(struct cgroup *cgroup, bool undo)
{
	const struct hierarchy *tracker = cgroup_tracker(cgroup);

	/* A unit that was never located may be someone else's. If ours, it is empty, and ends. */
	if (!tracker)
		return 0;
	/* systemd ends an empty scope unasked, and by now it mostly has. */
	if (cgroup->unit && access(tracker->path, F_OK) == 0) {
		/* Stopping a unit that has processes would give them seconds to react to SIGTERM.
		 */
		TRY(cgroup_signal(cgroup, SIGKILL));
		TRY(systemd_stop(cgroup));
	}
	/* The tracker goes last, since it is where the others' stragglers are found. */
	FOREACH (hierarchy, cgroup->hierarchies)
		if (hierarchy != tracker)
			TRY(remove_one(cgroup, hierarchy, undo));
	return remove_one(cgroup, tracker, undo);
}
