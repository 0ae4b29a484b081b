#include "cgroup/members.h"

#include <signal.h>

#include "base/error.h"

static const struct freezer {
	const char *control, *freeze, *thaw;
	const char *status, *frozen; /* a file, and a line that it has once all have stopped */
} v1_freezer = { "freezer.state", "FROZEN", "THAWED", "freezer.state", "FROZEN" },
  v2_freezer = { "cgroup.freeze", "1", "0", "cgroup.events", "frozen 1" };

bool backoff_wait(struct backoff *backoff)
{
	enum {
		SHORTEST_US = 20,
		LONGEST_US = 20 * 1000,
		TOTAL_US = 10 * 1000 * 1000
	};
	const unsigned wanted = SHORTEST_US + backoff->waited_us / 4;
	const unsigned pause = wanted < LONGEST_US ? wanted : LONGEST_US;

	usleep(pause);
	backoff->waited_us += pause;
	return backoff->waited_us < TOTAL_US;
}

struct hierarchy *cgroup_tracker(const struct cgroup *cgroup)
{
	struct hierarchy *freezer = cgroup_hierarchy_of(cgroup, "freezer");

	return freezer || cgroup->hierarchies.count == 0 ? freezer : cgroup->hierarchies.items;
}

/* A cgroup may vanish at any moment, and then it has no members. */
static int list_below(struct arena *arena, int parent, const char *name, pid_list *out)
{
	autoclosedir DIR *stream = dir_open(parent, name);
	const struct dirent *entry;
	struct buffer lines = { 0 };
	const char *line;
	int result;

	if (!stream)
		return errno == ENOENT ? 0 : fail_errno("open cgroup %s", name);
	result = file_read(arena, dirfd(stream), "cgroup.procs", 64 << 20, &lines);
	/* A threaded cgroup refuses, as its processes are listed in an ancestor. */
	if (result < 0 && result != -ENOENT && result != -ENODEV && result != -EOPNOTSUPP)
		return result;
	while ((line = strsep(&lines.data, "\n")) && *line) {
		uint64_t pid;

		TRY(parse_unsigned(line, INT32_MAX, &pid));
		if (pid > 0) /* 0 stands for one outside the reader's PID namespace */
			*LIST_APPEND(arena, *out) = (pid_t)pid;
	}
	while ((entry = dir_next(stream)))
		if (entry->d_type == DT_DIR)
			TRY(list_below(arena, dirfd(stream), entry->d_name, out));
	return 0;
}

int cgroup_list(struct arena *arena, const struct cgroup *cgroup, pid_list *out)
{
	const struct hierarchy *tracker = cgroup_tracker(cgroup);

	if (!tracker)
		return fail(ENOTSUP, "the container has no cgroup");
	return list_below(arena, AT_FDCWD, tracker->path, out);
}

static const struct freezer *freezer_of(const struct hierarchy *hierarchy)
{
	return hierarchy_is_v2(hierarchy) ? &v2_freezer : &v1_freezer;
}

bool cgroup_is_frozen(const struct cgroup *cgroup)
{
	struct hierarchy *hierarchy = cgroup_hierarchy_of(cgroup, "freezer");
	autoarena struct arena arena = { 0 };
	const char *status;

	return hierarchy &&
	       hierarchy_read(&arena, hierarchy, freezer_of(hierarchy)->status, &status) == 0 &&
	       text_has_word(status, "\n", freezer_of(hierarchy)->frozen);
}

int cgroup_freeze(const struct cgroup *cgroup, bool frozen)
{
	struct hierarchy *hierarchy = cgroup_hierarchy_of(cgroup, "freezer");
	struct backoff backoff = { 0 };
	const struct freezer *freezer;

	if (!hierarchy)
		return fail(ENOTSUP, "the container has no freezer cgroup");
	freezer = freezer_of(hierarchy);
	if (!frozen)
		return hierarchy_write(hierarchy, freezer->control, freezer->thaw);
	do {
		/* v1 needs asking again for a process that was forking. */
		TRY(hierarchy_write(hierarchy, freezer->control, freezer->freeze));
		if (cgroup_is_frozen(cgroup))
			return 0;
	} while (backoff_wait(&backoff));
	TRY(hierarchy_write(hierarchy, freezer->control, freezer->thaw));
	return fail(ETIMEDOUT, "cgroup %s holds processes that do not freeze", hierarchy->path);
}

static int signal_each(const struct cgroup *cgroup, int signal)
{
	autoarena struct arena arena = { 0 };
	pid_list pids = { 0 };

	TRY(cgroup_list(&arena, cgroup, &pids));
	FOREACH (pid, pids)
		if (kill(*pid, signal) < 0 && errno != ESRCH)
			return fail_errno("signal process %d", *pid);
	return 0;
}

int cgroup_signal(const struct cgroup *cgroup, int signal)
{
	struct hierarchy *v2 = cgroup_v2(cgroup);
	bool frozen, thaw;
	int result = 0;

	if (cgroup->hierarchies.count == 0)
		return 0;
	frozen = cgroup_is_frozen(cgroup);
	thaw = frozen && signal == SIGKILL;
	if (signal != SIGKILL || !v2 || hierarchy_write(v2, "cgroup.kill", "1") < 0) {
		/* A frozen process neither forks nor exits, so each pid stays its owner's. */
		thaw |= !frozen && cgroup_freeze(cgroup, true) == 0;
		result = signal_each(cgroup, signal);
	}
	if (thaw && cgroup_freeze(cgroup, false) < 0 && cgroup_is_frozen(cgroup))
		return -EBUSY;
	return result;
}
