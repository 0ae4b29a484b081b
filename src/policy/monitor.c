#include "policy/monitor.h"

#include "base/privilege.h"
#include "base/socket.h"
#include "container/channel.h"
#include "container/record.h"
#include "container/sibling.h"
#include "policy/stored.h"

#define SIBLING_NAME "monitor"

enum {
	MEMORY_LIMIT = 256 << 20,
	PIDS_LIMIT = 16,
	LAST_WORDS_MS = 2000,
};

struct descriptors {
	int fds[MONITOR_FD_COUNT];
};

static void descriptors_close(struct descriptors *all)
{
	FOREACH_IN_TABLE (fd, all->fds)
		fd_close(fd);
}

/* With no `path`, or no such file, it is /dev/null. */
static int open_input(int dir, const char *path)
{
	int fd = path ? openat(dir, path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC) : -1;

	if (fd < 0 && (!path || errno == ENOENT))
		fd = open(path = "/dev/null", O_RDWR | O_CLOEXEC);
	return fd < 0 ? fail_errno("open %s", path) : fd;
}

static int open_descriptors(const struct container *container, int trust,
                            const struct resolver_files *files, int *fds)
{
	for (int fd = 0; fd <= STDERR_FILENO; fd++)
		TRY(fds[fd] = open_input(AT_FDCWD, nullptr));
	TRY(fds[MONITOR_FD_LISTENER] =
	            socket_listen_privately(container->dir, MONITOR_SOCKET, SOCK_SEQPACKET));
	TRY(fds[MONITOR_FD_POLICY] = open_input(container->dir, POLICY_FILE));
	TRY(fds[MONITOR_FD_RESOLV_CONF] = open_input(AT_FDCWD, files->resolv_conf));
	TRY(fds[MONITOR_FD_HOSTS] = open_input(AT_FDCWD, files->hosts));
	fds[MONITOR_FD_TRUST] = fcntl(trust < 0 ? fds[0] : trust, F_DUPFD_CLOEXEC, 0);
	return fds[MONITOR_FD_TRUST] < 0 ? fail_errno("copy a descriptor") : 0;
}

/* An ordinary user has only some controllers. Those that the container uses are known to be. */
static struct oci_resources choose_limits(const struct container *container)
{
	static struct oci_device_rule any_device = {
		true, "a", { -1 }, { -1 }, .access = OCI_DEVICE_ANY_ACCESS,
	};
	const struct oci_resources *own = &container->config->os.resources;
	const bool has_all = !is_rootless() && container->record.cgroup.hierarchies.count > 0;

	return (struct oci_resources){
		.devices = { &any_device, 1 },
		.memory.limit = has_all || own->memory.limit > 0 ? MEMORY_LIMIT : 0,
		.pids.limit = { PIDS_LIMIT, has_all || own->pids.limit.value > 0 },
	};
}

[[noreturn]] static void become_monitor(const char *root, const char *id, struct descriptors *all)
{
	if (chdir("/") == 0 && fd_arrange(all->fds, ARRAY_SIZE(all->fds)) == 0)
		execve(MONITOR_PROGRAM,
		       (char *const *)(const char *[]){ MONITOR_PROGRAM, root, id, nullptr },
		       (char *const[]){ nullptr });
	_exit(EXIT_FAILURE);
}

int monitor_spawn(struct container *container, const struct create_options *options, int trust,
                  const struct resolver_files *files)
{
	const struct oci_resources limits = choose_limits(container);
	const struct sibling_options sibling = { SIBLING_NAME, &limits, .grace_ms = LAST_WORDS_MS };
	[[gnu::cleanup(descriptors_close)]] struct descriptors all;
	autoclose int ours = -1;
	const char *root;
	pid_t pid;

	memset(&all, -1, sizeof(all));
	if (access(MONITOR_PROGRAM, X_OK) < 0)
		return fail_errno("a policy needs " MONITOR_PROGRAM);
	TRY(record_absolute_path(container, "", &root));
	root = arena_strndup(&container->arena, root, strlen(root) - strlen(container->id) - 2);
	TRY(open_descriptors(container, trust, files, all.fds));
	TRY(channel_pair(&ours, &all.fds[MONITOR_FD_CREATOR]));
	TRY(pid = sibling_fork(container, options, &sibling));
	if (pid == 0)
		become_monitor(root, container->id, &all);
	return fd_take(&ours);
}

static int has_ended(void)
{
	return fail(EPIPE, "the container's monitor has ended");
}

int monitor_tell(int socket, enum monitor_message message, int fd)
{
	return socket_send(socket, &(uint8_t){ (uint8_t)message }, 1, fd) < 0 ? has_ended() : 0;
}

bool container_has_monitor(const struct container *container)
{
	FOREACH (sibling, container->record.siblings)
		if (streq(sibling->name, SIBLING_NAME))
			return true;
	return false;
}

int monitor_await_ready(const struct container *container)
{
	autoclose int socket = socket_connect(container->dir, MONITOR_SOCKET, SOCK_SEQPACKET);
	autoclose int unwanted = -1;
	struct monitor_reply reply;

	TRY(monitor_tell(socket, MONITOR_START, -1));
	if (socket_receive(socket, &reply, sizeof(reply), &unwanted) != sizeof(reply))
		return has_ended();
	return reply.result < 0 ? fail(EIO, "%.*s", (int)sizeof(reply.error), reply.error) : 0;
}
