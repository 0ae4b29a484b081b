#include "cgroup/members.h"

#include <signal.h>
#include <sys/xattr.h>

#include "base/error.h"
#include "base/privilege.h"

#define OWNER_ATTRIBUTE "trusted.agentbox.created"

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
static int list_one(struct arena *arena, int directory, pid_list *out)
{
	struct buffer lines = {};
	const int result = file_read(arena, directory, "cgroup.procs", 64 << 20, &lines);
	const char *line;

	/* A threaded cgroup refuses, as its processes are listed in an ancestor. */
	if (result < 0 && result != -ENOENT && result != -ENODEV && result != -EOPNOTSUPP)
		return result;
	while ((line = strsep(&lines.data, "\n")) && *line) {
		uint64_t pid;

		TRY(parse_unsigned(line, INT32_MAX, &pid));
		if (pid > 0) /* 0 stands for one outside the reader's PID namespace */
			*LIST_APPEND(arena, *out) = (pid_t)pid;
	}
	return 0;
}

static string_list children_of(struct arena *arena, int directory)
{
	autoclosedir DIR *stream = dir_open(directory, ".");
	const struct dirent *entry;
	string_list names = {};

	while (stream && (entry = dir_next(stream)))
		if (entry->d_type == DT_DIR)
			*LIST_APPEND(arena, names) = arena_printf(arena, "%s", entry->d_name);
	return names;
}

static bool move_to(int *directory, const char *name)
{
	const int next = openat(*directory, name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);

	if (next >= 0) {
		close(*directory);
		*directory = next;
	}
	return next >= 0;
}

/*
 * Adds the tree's processes to `pids`, or with nullptr removes the cgroups below its top. A
 * container can nest them to any depth, so this holds one descriptor and does not recurse.
 */
static int walk(struct arena *arena, const char *top, pid_list *pids)
{
	autoclose int directory = open(top, O_PATH | O_DIRECTORY | O_CLOEXEC);
	LIST(string_list) to_visit = {}; /* for each level; the last name is the one entered */
	bool arrived = true;

	if (directory < 0)
		return errno == ENOENT ? 0 : fail_errno("open cgroup %s", top);
	for (;;) {
		string_list *level;

		if (arrived && pids)
			TRY(list_one(arena, directory, pids));
		if (arrived)
			*LIST_APPEND(arena, to_visit) = children_of(arena, directory);
		level = &to_visit.items[to_visit.count - 1];
		arrived = level->count > 0 && move_to(&directory, level->items[level->count - 1]);
		if (arrived)
			continue;
		if (level->count == 0) {
			if (--to_visit.count == 0)
				return 0;
			if (!move_to(&directory, ".."))
				return fail_errno("walk cgroup %s", top);
			level--;
		}
		level->count--;
		if (!pids)
			unlinkat(directory, level->items[level->count], AT_REMOVEDIR);
	}
}

int hierarchy_remove_descendants(const struct hierarchy *hierarchy)
{
	autoarena struct arena arena = {};

	return walk(&arena, hierarchy->path, nullptr);
}

int cgroup_list(struct arena *arena, const struct cgroup *cgroup, pid_list *out)
{
	const struct hierarchy *tracker = cgroup_tracker(cgroup);

	return tracker ? walk(arena, tracker->path, out)
	               : fail(ENOTSUP, "the container has no cgroup");
}

int cgroup_claim(const struct cgroup *cgroup, const char *owner)
{
	const struct hierarchy *tracker = cgroup_tracker(cgroup);

	/* Only one that was there before can have had another owner. Only root can mark it. */
	if (tracker && tracker->first_made == 0 && !is_rootless() &&
	    setxattr(tracker->path, OWNER_ATTRIBUTE, owner, strlen(owner), 0) < 0)
		return fail_errno("mark cgroup %s", tracker->path);
	return 0;
}

bool cgroup_is_claimed_by_other(const struct cgroup *cgroup, const char *owner)
{
	const struct hierarchy *tracker = cgroup_tracker(cgroup);
	char mark[64] = "";

	return tracker && getxattr(tracker->path, OWNER_ATTRIBUTE, mark, sizeof(mark) - 1) > 0 &&
	       strcmp(mark, owner) > 0;
}

static const struct freezer *freezer_of(const struct hierarchy *hierarchy)
{
	return hierarchy_is_v2(hierarchy) ? &v2_freezer : &v1_freezer;
}

bool cgroup_is_frozen(const struct cgroup *cgroup)
{
	const struct hierarchy *hierarchy = cgroup_hierarchy_of(cgroup, "freezer");
	autofree char *path = nullptr;
	const struct freezer *freezer;
	autoclose int fd = -1;
	char lines[128] = "";
	bool by_request;

	if (!hierarchy)
		return false;
	/*
	 * Before Linux 6.13, KVM puts a kernel thread in the cgroup, which never freezes and so
	 * keeps v2 from saying that all have. The others stop on the signal that the write sends.
	 */
	by_request = hierarchy_is_v2(hierarchy) && cgroup->holds_kvm;
	freezer = freezer_of(hierarchy);
	/* `list` does this for every container, so it takes as few system calls as it can. */
	path = xasprintf("%s/%s", hierarchy->path, by_request ? freezer->control : freezer->status);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	return fd >= 0 && read(fd, lines, sizeof(lines) - 1) > 0 &&
	       text_has_word(lines, "\n", by_request ? freezer->freeze : freezer->frozen);
}

int cgroup_freeze(const struct cgroup *cgroup, bool frozen)
{
	struct hierarchy *hierarchy = cgroup_hierarchy_of(cgroup, "freezer");
	struct backoff backoff = {};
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

int cgroup_thaw(const struct cgroup *cgroup)
{
	return cgroup_freeze(cgroup, false) < 0 && cgroup_is_frozen(cgroup) ? -EBUSY : 0;
}

static int signal_each(const struct cgroup *cgroup, int signal)
{
	autoarena struct arena arena = {};
	pid_list pids = {};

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
	if (thaw)
		TRY(cgroup_thaw(cgroup));
	return result;
}
