#include "container/status.h"

#include <linux/magic.h>
#include <poll.h>
#include <sys/pidfd.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/procfs.h"
#include "base/socket.h"
#include "cgroup/members.h"
#include "container/record.h"

constexpr long PIDFS_MAGIC = 0x50494446;

static int read_start_time(struct container *container, pid_t pid, uint64_t *out)
{
	enum {
		FIELDS_FROM_NAME_TO_START_TIME = 20
	};
	autoarena struct arena arena = {};
	struct buffer line;
	char *rest;

	TRY(container_proc(container));
	TRY(procfs_read(&arena, container->proc, arena_printf(&arena, "%d/stat", pid), &line));
	rest = strrchr(line.data, ')'); /* the name before it can hold anything */
	for (int i = 0; i < FIELDS_FROM_NAME_TO_START_TIME; i++)
		strsep(&rest, " ");
	if (!rest)
		return fail(ESRCH, "/proc/%d/stat is cut short", pid);
	return parse_unsigned(strsep(&rest, " "), UINT64_MAX, out);
}

int status_identify(struct container *container, pid_t pid, struct identity *out)
{
	autoclose int pidfd = pidfd_open(pid, 0);
	struct stat info;

	if (pidfd < 0 || fstat(pidfd, &info) < 0)
		return fail_errno("open process %d", pid);
	*out = (struct identity){ .pid = pid, .pidfd_inode = info.st_ino };
	TRY(read_start_time(container, pid, &out->start_time));
	return fd_take(&pidfd);
}

int status_identify_init(struct container *container, pid_t pid)
{
	struct identity init = {};

	TRY(container->pidfd = status_identify(container, pid, &init));
	container->record.pid = init.pid;
	container->record.start_time = init.start_time;
	container->record.pidfd_inode = init.pidfd_inode;
	return 0;
}

static int is_alive(int pidfd)
{
	const int ended = fd_wait(pidfd, POLLIN, 0);

	return ended < 0 ? ended : !ended;
}

/*
 * Since Linux 6.9 a pidfd is on pidfs, where its inode number is unique until the next boot, and a
 * record on a tmpfs lasts no longer. Otherwise the start time has to agree too. That alone would
 * not do: it is in clock ticks, so two processes can share one.
 */
static int has_identity(struct container *container, int pidfd, const struct identity *wanted)
{
	uint64_t start_time = 0;
	struct stat info;
	int result;

	if (fstat(pidfd, &info) < 0)
		return fail_errno("examine process %d", wanted->pid);
	if (info.st_ino != wanted->pidfd_inode)
		return false;
	if (fd_is_on(container->root, TMPFS_MAGIC) && fd_is_on(pidfd, PIDFS_MAGIC))
		return true;
	result = read_start_time(container, wanted->pid, &start_time);
	if (result < 0)
		return result == -ENOENT || result == -ESRCH ? false : result;
	return start_time == wanted->start_time;
}

int status_find(struct container *container, const struct identity *wanted, int *out)
{
	autoclose int pidfd = -1;
	int result;

	if (wanted->pid <= 0)
		return false;
	/* The descriptor comes first: if the process is ours after that, it was ours then. */
	pidfd = pidfd_open(wanted->pid, 0);
	/* The last two mean that the number is now a thread's. */
	if (pidfd < 0 && (errno == ESRCH || errno == EINVAL || errno == ENOENT))
		return false;
	if (pidfd < 0)
		return fail_errno("open process %d", wanted->pid);
	if ((result = is_alive(pidfd)) > 0 && (result = has_identity(container, pidfd, wanted)) > 0)
		*out = fd_take(&pidfd);
	return result;
}

int status_find_init(struct container *container)
{
	const struct record *record = &container->record;
	const struct identity init = { record->pid, record->start_time, record->pidfd_inode };

	return container->pidfd >= 0 ? is_alive(container->pidfd)
	                             : status_find(container, &init, &container->pidfd);
}

int status_await_exit(int pidfd, pid_t pid)
{
	enum {
		EXIT_TIMEOUT_MS = 30 * 1000
	};
	const int ended = fd_wait(pidfd, POLLIN, EXIT_TIMEOUT_MS);

	TRY(ended);
	return ended ? 0 : fail(ETIMEDOUT, "process %d does not die", pid);
}

/*
 * A `start` that is killed can leave the socket's name behind. Connecting with the wrong type shows
 * whether init still listens there, and does not disturb it.
 */
bool status_awaits_start(struct container *container)
{
	return faccessat(container->dir, START_SOCKET, F_OK, 0) == 0 &&
	       socket_connect(AT_FDCWD, record_start_socket(container), SOCK_DGRAM) !=
	               -ECONNREFUSED;
}

static int status_of_init(struct container *container)
{
	const int alive = status_find_init(container);

	if (alive <= 0)
		return alive < 0 ? alive : OCI_STOPPED;
	if (cgroup_is_frozen(&container->record.cgroup))
		return OCI_PAUSED;
	return status_awaits_start(container) ? OCI_CREATED : OCI_RUNNING;
}

int container_status(struct container *container)
{
	if (container->record.pid == 0) {
		if (record_is_locked(container))
			return OCI_CREATING;
		TRY(record_load(container)); /* create has finished meanwhile, or was killed */
	}
	return status_of_init(container);
}

int status_lock(struct container *container)
{
	TRY(record_lock(container));
	if (container->record.pid == 0)
		TRY(record_load(container));
	return status_of_init(container);
}

struct oci_state status_as(const struct container *container, enum oci_status status, pid_t pid)
{
	return (struct oci_state){
		.version = container->record.oci_version,
		.id = container->id,
		.bundle = container->record.bundle,
		.status = status,
		.pid = status == OCI_STOPPED ? 0 : pid,
		.annotations = container->config ? container->config->annotations : (pair_list){},
	};
}

int container_state(struct container *container, struct oci_state *out)
{
	const int status = container_status(container);

	TRY(status);
	*out = status_as(container, (enum oci_status)status, container->record.pid);
	return record_load_annotations(container, &out->annotations);
}
