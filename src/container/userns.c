#include "container/userns.h"

#include <linux/sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "base/error.h"
#include "base/procfs.h"
#include "base/spawn.h"
#include "container/scheduling.h"

enum {
	MAX_RANGES = 340 /* the kernel's */
};

/* `kind` is "uid" or "gid". If the map needs its helper, that is left running as `helper`. */
static int begin_map(int proc, pid_t pid, const char *kind, oci_id_map map, uint32_t own_id,
                     struct child *helper)
{
	const bool only_own =
		map.count == 1 && map.items->size == 1 && map.items->host_id == own_id;
	autoarena struct arena arena = {};
	string_list argv = {};
	const char *lines = "";

	if (map.count > MAX_RANGES)
		return fail(E2BIG, "more than the limit of %d ranges", MAX_RANGES);
	*LIST_APPEND(&arena, argv) = arena_printf(&arena, "new%smap", kind);
	*LIST_APPEND(&arena, argv) = arena_printf(&arena, "%d", pid);
	FOREACH (range, map) {
		const uint32_t numbers[] = { range->container_id, range->host_id, range->size };

		FOREACH_IN_TABLE (number, numbers)
			*LIST_APPEND(&arena, argv) = arena_printf(&arena, "%u", *number);
		lines = arena_printf(&arena, "%s%u %u %u\n", lines, numbers[0], numbers[1],
		                     numbers[2]);
	}
	if (geteuid() != 0 && !only_own)
		return spawn_start(&(struct command){ argv.items[0], argv.items }, helper);
	/* The kernel's condition for letting an ordinary user map their own group. */
	if (geteuid() != 0 && streq(kind, "gid"))
		TRY(procfs_write(proc, arena_printf(&arena, "%d/setgroups", pid), "deny"));
	return procfs_write(proc, arena_printf(&arena, "%d/%s_map", pid, kind), lines);
}

/* `result` is what begin_map() returned. */
static int finish_map(const char *kind, int result, struct child *helper)
{
	if (helper->pid > 0 && spawn_finish(helper) < 0)
		result = fail_within(-EPERM, "new%smap", kind);
	return result < 0 ? fail_within(result, "%sMappings", kind) : 0;
}

/* The two helpers take a millisecond each, and so run side by side. */
int userns_write_maps(int proc, pid_t pid, const struct oci_id_maps *maps)
{
	struct child newuidmap = {}, newgidmap = {};
	int uids = begin_map(proc, pid, "uid", maps->uids, geteuid(), &newuidmap), gids = 0;

	if (newuidmap.pid > 0)
		scheduling_send_elsewhere(newuidmap.pid);
	if (uids == 0)
		gids = finish_map("gid",
		                  begin_map(proc, pid, "gid", maps->gids, getegid(), &newgidmap),
		                  &newgidmap);
	uids = finish_map("uid", uids, &newuidmap);
	return uids < 0 ? uids : gids;
}

int userns_open(int proc, pid_t pid)
{
	autofree char *path = xasprintf("%d/ns", pid);
	autoclose int directory = procfs_open_file(proc, path, O_PATH | O_DIRECTORY);
	int fd;

	TRY(directory);
	fd = openat(directory, "user", O_RDONLY | O_CLOEXEC);
	return fd < 0 ? fail_errno("open /proc/%s/user", path) : fd;
}

int userns_create(int proc, const struct oci_id_maps *maps)
{
	const pid_t parent = getpid();
	const pid_t pid = process_clone(CLONE_NEWUSER | CLONE_FILES, -1);
	int result;

	if (pid < 0)
		return fail_within(pid, "create a user namespace");
	if (pid == 0) {
		if (prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() == parent)
			pause();
		_exit(EXIT_FAILURE);
	}
	result = userns_write_maps(proc, pid, maps);
	if (result == 0)
		result = userns_open(proc, pid);
	kill(pid, SIGKILL);
	(void)TEMP_FAILURE_RETRY(waitpid(pid, nullptr, 0));
	return result;
}
