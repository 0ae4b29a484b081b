/*
 * peer ROLE SOCKET: the other end of a socket that a runtime connects to. SOCKET appears once
 * it is ready.
 *
 *   console   receive a terminal's master; copy stdin to it and its output to stdout
 *   pidfd     receive a pidfd; print the pid that it refers to
 *   seccomp   receive a listener; print the message; fail every notified call with EXFULL
 *   notify    print each datagram, as a service manager would receive it
 */
#include <err.h>
#include <errno.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

static char message[65536];

static int serve(const char *path, int type)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	int fd = socket(AF_UNIX, type, 0);

	snprintf(address.sun_path, sizeof(address.sun_path), "%s.new", path);
	if (bind(fd, (struct sockaddr *)&address, sizeof(address)) < 0 ||
	    (type == SOCK_STREAM && listen(fd, 1) < 0) || rename(address.sun_path, path) < 0)
		err(1, "%s", path);
	return fd;
}

/* Leaves the bytes that came with the descriptor in `message`. */
static int receive_descriptor(const char *path)
{
	alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
	struct iovec data = { message, sizeof(message) - 1 };
	struct msghdr header = {
		.msg_iov = &data,
		.msg_iovlen = 1,
		.msg_control = control,
		.msg_controllen = sizeof(control),
	};
	int fd = accept(serve(path, SOCK_STREAM), nullptr, nullptr);

	if (recvmsg(fd, &header, 0) <= 0 || !CMSG_FIRSTHDR(&header))
		errx(1, "%s: no descriptor arrived", path);
	memcpy(&fd, CMSG_DATA(CMSG_FIRSTHDR(&header)), sizeof(fd));
	return fd;
}

static int copy(int from, int to)
{
	ssize_t size = read(from, message, sizeof(message));

	return size > 0 && write(to, message, (size_t)size) == size;
}

static void console(const char *path)
{
	int master = receive_descriptor(path);
	struct pollfd inputs[] = { { master, POLLIN, 0 }, { STDIN_FILENO, POLLIN, 0 } };

	while (poll(inputs, 2, -1) > 0) {
		if (inputs[0].revents && !copy(master, STDOUT_FILENO))
			return;
		if (inputs[1].revents && !copy(STDIN_FILENO, master))
			inputs[1].fd = -1;
	}
}

static void pidfd(const char *path)
{
	char name[64];
	FILE *info;

	snprintf(name, sizeof(name), "/proc/self/fdinfo/%d", receive_descriptor(path));
	info = fopen(name, "r");
	while (info && fgets(message, sizeof(message), info))
		if (strncmp(message, "Pid:\t", 5) == 0)
			printf("%s", message + 5);
}

static void seccomp(const char *path)
{
	struct pollfd listener = { receive_descriptor(path), POLLIN, 0 };

	puts(message);
	while (poll(&listener, 1, -1) > 0 && (listener.revents & POLLIN)) {
		struct seccomp_notif request = {};
		struct seccomp_notif_resp response = { .error = -EXFULL };

		if (ioctl(listener.fd, SECCOMP_IOCTL_NOTIF_RECV, &request) < 0)
			err(1, "receive a notification");
		response.id = request.id;
		if (ioctl(listener.fd, SECCOMP_IOCTL_NOTIF_SEND, &response) < 0)
			err(1, "answer a notification");
	}
}

static void notify(const char *path)
{
	int fd = serve(path, SOCK_DGRAM);

	while (copy(fd, STDOUT_FILENO))
		putchar('\n');
}

static const struct {
	const char *name;
	void (*run)(const char *path);
} roles[] = {
	{ "console", console },
	{ "pidfd", pidfd },
	{ "seccomp", seccomp },
	{ "notify", notify },
};

int main(int argc, char **argv)
{
	(void)setvbuf(stdout, nullptr, _IONBF, 0);
	for (size_t i = 0; argc == 3 && i < sizeof(roles) / sizeof(*roles); i++) {
		if (strcmp(argv[1], roles[i].name) == 0) {
			roles[i].run(argv[2]);
			return 0;
		}
	}
	errx(2, "usage: peer console|pidfd|seccomp|notify SOCKET");
}
