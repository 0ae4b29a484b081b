#include "vm/network.h"

#include <sched.h>
#include <sys/stat.h>

#include "base/procfs.h"
#include "base/socket.h"
#include "base/spawn.h"
#include "guest/protocol.h"
#include "vm/machine.h"

enum {
	LINES_OF_LOOPBACK_ALONE = 3, /* in /proc/net/dev, with its heading */
};

int network_check(const struct oci_config *config)
{
	FOREACH (each, config->os.namespaces) {
		struct stat named, own;

		/* A path that cannot be examined fails when it is joined. */
		if (each->type != CLONE_NEWNET || !each->path || stat(each->path, &named) < 0)
			continue;
		if (stat("/proc/self/ns/net", &own) < 0)
			return fail_errno("examine the runtime's network namespace");
		if (named.st_dev == own.st_dev && named.st_ino == own.st_ino)
			return fail(ENOTSUP,
			            "linux.namespaces: a microVM cannot share the host's network "
			            "namespace, which %s is",
			            each->path);
	}
	return 0;
}

int network_claim(void)
{
	const int claim = socket_bind(AT_FDCWD, NETWORK_CLAIM, SOCK_DGRAM);

	if (claim == -EADDRINUSE)
		return fail(EBUSY, "linux.namespaces: a microVM cannot share a network namespace "
		                   "with another microVM");
	return claim;
}

/* Spares `--network none` the helper. */
static int has_interfaces(struct container *container)
{
	struct arena *arena = &container->arena;
	struct buffer table;
	unsigned lines = 0;

	TRY(procfs_read(arena, container->proc,
	                arena_printf(arena, "%d/net/dev", container->record.pid), &table));
	for (const char *at = table.data; (at = strchr(at, '\n')); at++)
		lines++;
	return lines > LINES_OF_LOOPBACK_ALONE;
}

/* `*tap` stays negative if the guest needs none. `mode` is the helper's argument, or nullptr. */
static int prepare_namespace(struct arena *arena, int netns, const char *mode, int *tap,
                             struct buffer *script)
{
	autoclose int file = fd_in_memory(nullptr, 0);
	autoclose int ours = -1, theirs = -1;

	TRY(file);
	TRY(socket_pair(SOCK_SEQPACKET, &ours, &theirs));
	TRY(spawn_helper((const char *const[]){ "agentbox-vmnet", mode, nullptr },
	                 (const int[]){ netns, theirs, file }, 3));
	fd_close(&theirs);
	TRY(socket_receive(ours, &(char){}, 1, tap));
	lseek(file, 0, SEEK_SET);
	return fd_read_all(arena, file, JSON_MAX_SIZE, script);
}

static int connect_guest(struct container *container, int netns, const char *mode)
{
	struct guest_request request = { GUEST_NETWORK };
	autoclose int tap = -1, control = -1, connection = -1;
	struct guest_reply reply;

	TRY(prepare_namespace(&container->arena, netns, mode, &tap, &request.json));
	if (request.json.size == 0)
		return 0;
	TRY(control = machine_open(container));
	TRY(machine_set_tap(control, tap));
	TRY(connection = machine_connect(control, GUEST_PORT));
	TRY(guest_request_send(connection, &request));
	return guest_reply_receive(connection, GUEST_TIMEOUT_MS, &reply);
}

int network_connect(struct container *container)
{
	autoclose int netns = -1;
	int result;

	if (container->record.inner_network != 0)
		return 0;
	TRY(container_proc(container));
	if ((result = has_interfaces(container)) <= 0)
		return result;
	netns = openat(container->proc,
	               arena_printf(&container->arena, "%d/ns/net", container->record.pid),
	               O_RDONLY | O_CLOEXEC);
	if (netns < 0)
		return fail_errno("open the container's network namespace");
	return connect_guest(container, netns, nullptr);
}

int network_connect_to_gateway(struct container *container, int inner)
{
	return connect_guest(container, inner, "--gateway");
}
