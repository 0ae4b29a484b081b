/*
 * The parts of bench/microvm that a shell would distort. It is static, and runs in guests too.
 *
 *   time LABEL COMMAND...   prints the label, and the milliseconds that the command took
 *   listen PATH COMMAND...  starts the command in the background, listening on descriptor 3
 *   init COMMAND...         as a guest's init: runs the command, prints its status, and resets
 *   host                    the test host: takes or gives as many bytes as each client asks
 *   send|receive ADDRESS MIB
 */
#include <arpa/inet.h>
#include <err.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/reboot.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <termios.h>
#include <time.h>
#include <unistd.h>

enum {
	PORT = 5001,
	LISTENER_FD = 3,
};

struct order {
	uint64_t size;
	uint64_t to_host;
};

static long must(long result, const char *what)
{
	if (result < 0)
		err(EXIT_FAILURE, "%s", what);
	return result;
}

static pid_t start(char **command)
{
	const pid_t pid = (pid_t)must(fork(), "fork");

	if (pid == 0)
		must(execvp(command[0], command), command[0]);
	return pid;
}

static int run(char **command)
{
	int status;

	must(waitpid(start(command), &status, 0), "wait");
	return status;
}

static void time_command(const char *label, char **command)
{
	struct timespec from, to;
	int status;

	clock_gettime(CLOCK_MONOTONIC, &from);
	status = run(command);
	clock_gettime(CLOCK_MONOTONIC, &to);
	if (status != 0)
		errx(EXIT_FAILURE, "%s: wait status %d", label, status);
	printf("%s %.3f\n", label,
	       (double)(to.tv_sec - from.tv_sec) * 1e3 + (double)(to.tv_nsec - from.tv_nsec) / 1e6);
}

static int listen_at(const void *address, socklen_t size)
{
	const int family = ((const struct sockaddr *)address)->sa_family;
	const int fd = (int)must(socket(family, SOCK_STREAM, 0), "socket");

	must(bind(fd, address, size), "bind");
	must(listen(fd, 1), "listen");
	return fd;
}

/* QEMU can then start beside its file server, and nobody polls for the socket. */
static void start_listening(const char *path, char **command)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };

	(void)snprintf(address.sun_path, sizeof(address.sun_path), "%s", path);
	unlink(path);
	must(dup2(listen_at(&address, sizeof(address)), LISTENER_FD), "dup2");
	printf("%d\n", start(command));
}

static void be_init(char **command)
{
	dprintf(STDOUT_FILENO, "=%d\n", run(command));
	tcdrain(STDOUT_FILENO);
	must(reboot(RB_AUTOBOOT), "reboot");
}

static void move(int fd, void *data, size_t size, int sending)
{
	const long done = sending ? send(fd, data, size, 0) : recv(fd, data, size, MSG_WAITALL);

	if ((size_t)must(done, "transfer") != size)
		errx(EXIT_FAILURE, "the transfer was cut short");
}

/* The receiver's last word keeps the clock running until all has arrived. */
static void transfer(int fd, uint64_t size, int sending)
{
	static char block[128 << 10];

	for (uint64_t done = 0; done < size; done += sizeof(block))
		move(fd, block, MIN(sizeof(block), size - done), sending);
	move(fd, block, 1, !sending);
	close(fd);
}

static void be_host(void)
{
	const struct sockaddr_in address = { .sin_family = AF_INET, .sin_port = htons(PORT) };
	const int listener = listen_at(&address, sizeof(address));

	for (;;) {
		const int fd = (int)must(accept(listener, nullptr, nullptr), "accept");
		struct order order;

		move(fd, &order, sizeof(order), 0);
		transfer(fd, order.size, !order.to_host);
	}
}

static void be_client(const char *host, const char *mib, int sending)
{
	const struct sockaddr_in address = { .sin_family = AF_INET,
		                             .sin_port = htons(PORT),
		                             .sin_addr.s_addr = inet_addr(host) };
	const int fd = (int)must(socket(AF_INET, SOCK_STREAM, 0), "socket");
	struct order order = { strtoull(mib, nullptr, 10) << 20, (uint64_t)sending };

	must(connect(fd, (const struct sockaddr *)&address, sizeof(address)), "connect");
	move(fd, &order, sizeof(order), 1);
	transfer(fd, order.size, sending);
}

int main(int argc, char **argv)
{
	const char *const verb = argc > 1 ? argv[1] : "";

	if (argc > 3 && strcmp(verb, "time") == 0)
		time_command(argv[2], argv + 3);
	else if (argc > 3 && strcmp(verb, "listen") == 0)
		start_listening(argv[2], argv + 3);
	else if (argc > 2 && strcmp(verb, "init") == 0 && getpid() == 1)
		be_init(argv + 2);
	else if (argc == 2 && strcmp(verb, "host") == 0)
		be_host();
	else if (argc == 4 && (strcmp(verb, "send") == 0 || strcmp(verb, "receive") == 0))
		be_client(argv[2], argv[3], verb[0] == 's');
	else
		errx(2, "usage: time|listen|init|host|send|receive ARGUMENT...");
	return EXIT_SUCCESS;
}
