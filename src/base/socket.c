#include "base/socket.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/un.h>

#include "base/error.h"
#include "base/fd.h"

union fd_control {
	char space[CMSG_SPACE(sizeof(int))];
	struct cmsghdr header;
};

/* Returns the socket, or -1 with errno set. */
static int open_socket(int dir, const char *path, int type, bool binding)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	autoclose int fd = socket(AF_UNIX, type | SOCK_CLOEXEC, 0);
	autoclose int parent = -1;
	const char *slash = strrchr(path, '/');
	size_t length = strlen(path);

	if (fd < 0)
		return -1;
	if (dir == AT_FDCWD && length < sizeof(address.sun_path)) {
		memcpy(address.sun_path, path, length);
		if (path[0] == '@') /* an abstract address */
			address.sun_path[0] = '\0';
	} else {
		if (slash) {
			autofree char *parent_path = xasprintf("%.*s/", (int)(slash - path), path);

			parent = openat(dir, parent_path, O_PATH | O_DIRECTORY | O_CLOEXEC);
			if (parent < 0)
				return -1;
		}
		length = (size_t)snprintf(address.sun_path, sizeof(address.sun_path),
		                          "/proc/self/fd/%d/%s", slash ? parent : dir,
		                          slash ? slash + 1 : path);
		if (length >= sizeof(address.sun_path)) {
			errno = ENAMETOOLONG;
			return -1;
		}
	}
	length += offsetof(struct sockaddr_un, sun_path);
	if ((binding ? bind(fd, (const struct sockaddr *)&address, (socklen_t)length)
	             : connect(fd, (const struct sockaddr *)&address, (socklen_t)length)) < 0)
		return -1;
	return fd_take(&fd);
}

int socket_connect(int dir, const char *path, int type)
{
	const int fd = open_socket(dir, path, type, false);

	return fd < 0 ? fail_errno("connect to %s", path) : fd;
}

int socket_bind(int dir, const char *path, int type)
{
	const int fd = open_socket(dir, path, type, true);

	return fd < 0 ? fail_errno("bind %s", path) : fd;
}

int socket_listen_privately(int dir, const char *path, int type)
{
	const mode_t mask = umask(077);
	autoclose int fd = socket_bind(dir, path, type);

	umask(mask);
	TRY(fd);
	return listen(fd, SOMAXCONN) < 0 ? fail_errno("listen on %s", path) : fd_take(&fd);
}

int socket_pair(int type, int *ours, int *theirs)
{
	int ends[2];

	if (socketpair(AF_UNIX, type | SOCK_CLOEXEC, 0, ends) < 0)
		return fail_errno("create a socket pair");
	*ours = ends[0];
	*theirs = ends[1];
	return 0;
}

int socket_send(int socket, const void *data, size_t size, int fd)
{
	union fd_control control = {};
	struct iovec rest = { (void *)data, size };
	struct msghdr message = { .msg_iov = &rest, .msg_iovlen = 1 };

	if (fd >= 0) {
		control.header.cmsg_level = SOL_SOCKET;
		control.header.cmsg_type = SCM_RIGHTS;
		control.header.cmsg_len = CMSG_LEN(sizeof(fd));
		memcpy(CMSG_DATA(&control.header), &fd, sizeof(fd));
		message.msg_control = &control;
		message.msg_controllen = sizeof(control);
	}
	while (rest.iov_len > 0) {
		const ssize_t sent = TEMP_FAILURE_RETRY(sendmsg(socket, &message, MSG_NOSIGNAL));

		if (sent < 0)
			return fail_errno("send");
		rest = (struct iovec){ (char *)rest.iov_base + sent, rest.iov_len - (size_t)sent };
		message.msg_controllen = 0;
	}
	return 0;
}

int socket_receive(int socket, void *data, size_t size, int *fd)
{
	union fd_control control;
	struct iovec space = { data, size };
	struct msghdr message = {
		.msg_iov = &space,
		.msg_iovlen = 1,
		.msg_control = &control,
		.msg_controllen = CMSG_LEN(sizeof(*fd)), /* the kernel drops any further ones */
	};
	const ssize_t got = TEMP_FAILURE_RETRY(recvmsg(socket, &message, MSG_CMSG_CLOEXEC));

	*fd = -1;
	if (got < 0)
		return fail_errno("receive");
	if (message.msg_controllen >= CMSG_LEN(sizeof(*fd)) &&
	    control.header.cmsg_level == SOL_SOCKET && control.header.cmsg_type == SCM_RIGHTS)
		memcpy(fd, CMSG_DATA(&control.header), sizeof(*fd));
	return (int)got;
}
