#include "cgroup/oom.h"

#include <sys/eventfd.h>

#include "base/error.h"
#include "cgroup/stats.h"

/* Any of the file's counters wakes a poll, and reading it through the same descriptor rearms. */
static bool fired_v2(struct oom_watch *watch)
{
	const uint64_t before = watch->kills;
	char text[512] = "";

	if (pread(watch->poll.fd, text, sizeof(text) - 1, 0) < 0) {
		oom_watch_close(watch); /* the cgroup is gone, which would wake every poll */
		return false;
	}
	watch->kills = stats_number(text, "oom_kill");
	return watch->kills > before;
}

/* The removal of the cgroup counts as one event too. */
static bool fired_v1(const struct oom_watch *watch)
{
	eventfd_t count;

	return eventfd_read(watch->poll.fd, &count) == 0 &&
	       (count > 1 || faccessat(watch->hierarchy->fd, "memory.oom_control", F_OK, 0) == 0);
}

bool oom_watch_fired(struct oom_watch *watch)
{
	if (watch->poll.fd < 0)
		return false;
	return hierarchy_is_v2(watch->hierarchy) ? fired_v2(watch) : fired_v1(watch);
}

static int subscribe_v1(struct oom_watch *watch, int file)
{
	autofree char *request = nullptr;

	watch->poll = (struct pollfd){ eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), POLLIN };
	if (watch->poll.fd < 0)
		return fail_errno("create an eventfd");
	request = xasprintf("%d %d", watch->poll.fd, file);
	return hierarchy_write(watch->hierarchy, "cgroup.event_control", request);
}

int oom_watch_open(struct oom_watch *watch, const struct cgroup *cgroup)
{
	struct hierarchy *hierarchy = cgroup_hierarchy_of(cgroup, "memory");
	autoclose int file = -1;
	const char *name;

	*watch = (struct oom_watch){ .poll.fd = -1, .hierarchy = hierarchy };
	if (!hierarchy)
		return 0;
	TRY(hierarchy_open(hierarchy));
	name = hierarchy_is_v2(hierarchy) ? "memory.events" : "memory.oom_control";
	file = openat(hierarchy->fd, name, O_RDONLY | O_CLOEXEC);
	if (file < 0)
		return errno == ENOENT ? 0 : fail_errno("open %s/%s", hierarchy->path, name);
	if (!hierarchy_is_v2(hierarchy))
		return subscribe_v1(watch, file);
	watch->poll = (struct pollfd){ fd_take(&file), POLLPRI };
	fired_v2(watch); /* earlier kills are not news */
	return 0;
}

void oom_watch_close(struct oom_watch *watch)
{
	fd_close(&watch->poll.fd);
}
