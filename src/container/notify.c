#include "container/notify.h"

#include <poll.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/socket.h"
#include "container/record.h"

#define INSIDE "/run/notify"
#define SOCKET_NAME "/notify.sock"

enum {
	BARRIER_TIMEOUT_MS = 30 * 1000
};

int notify_plan(struct container *container, struct oci_config *config)
{
	const char *source;

	TRY(record_absolute_path(container, NOTIFY_DIRECTORY, &source));
	*LIST_APPEND(&container->arena, config->mounts) = oci_mount_locked_bind(source, INSIDE);
	*LIST_APPEND(&container->arena, config->process->env) = "NOTIFY_SOCKET=" INSIDE SOCKET_NAME;
	return 0;
}

int notify_listen(const struct container *container)
{
	const mode_t mask = umask(0); /* the container's user may be anyone */
	int fd;

	unlinkat(container->dir, NOTIFY_DIRECTORY SOCKET_NAME, 0);
	fd = socket_bind(container->dir, NOTIFY_DIRECTORY SOCKET_NAME, SOCK_DGRAM);
	umask(mask);
	return fd;
}

/* systemd tells whose a message is by its sender, who must still be there when it is read. */
static int await_barrier(int manager)
{
	autoclose int reader = -1, writer = -1;
	int ends[2];

	if (pipe2(ends, O_CLOEXEC) < 0)
		return fail_errno("create a pipe");
	reader = ends[0];
	writer = ends[1];
	TRY(socket_send(manager, "BARRIER=1", strlen("BARRIER=1"), writer));
	fd_close(&writer);
	return fd_wait(reader, POLLIN, BARRIER_TIMEOUT_MS);
}

int notify_relay(const struct container *container, int socket, pid_t main_pid)
{
	autofree char *report = xasprintf("READY=1\nMAINPID=%d\n", main_pid);
	autoclose int manager = -1;
	char text[4096] = "";

	if (recv(socket, text, sizeof(text) - 1, MSG_DONTWAIT) < 0 ||
	    !text_has_word(text, "\n", "READY=1"))
		return false;
	manager = socket_connect(AT_FDCWD, container->record.notify_socket, SOCK_DGRAM);
	if (manager < 0 || socket_send(manager, report, strlen(report), -1) < 0)
		return fail_within(-EIO, "NOTIFY_SOCKET");
	if (main_pid != getpid())
		(void)!await_barrier(manager);
	return true;
}

int notify_await(const struct container *container, int socket)
{
	for (;;) {
		struct pollfd watched[] = { { socket, POLLIN }, { container->pidfd, POLLIN } };
		int ready;

		if (TEMP_FAILURE_RETRY(poll(watched, ARRAY_SIZE(watched), -1)) < 0)
			return fail_errno("poll");
		if (!watched[0].revents)
			return 0;
		ready = notify_relay(container, socket, container->record.pid);
		if (ready != 0)
			return ready < 0 ? ready : 0;
	}
}
