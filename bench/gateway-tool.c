/*
 * The clients and the server of bench/gateway. It is static, so it also runs in a container.
 *
 *   serve PORT                       to each client, sends the number of MiB that it asks for
 *   fetch ADDRESS PORT MIB [TUNNEL]  prints MiB/s. With TUNNEL, HOST:PORT, the address is a proxy's
 *   hold ADDRESS PORT COUNT          opens connections, says so, and keeps them until its input
 * ends time COMMAND...                  prints the ms until its first output, and until its end
 */
#include <arpa/inet.h>
#include <err.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum {
	MIB = 1 << 20
};

static char data[MIB];

static double now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

static long must(long result, const char *what)
{
	if (result < 0)
		err(EXIT_FAILURE, "%s", what);
	return result;
}

static uint32_t number(const char *text)
{
	return (uint32_t)strtoul(text, nullptr, 10);
}

static int dial(const char *address, const char *port)
{
	const struct sockaddr_in server = { AF_INET,
		                            htons((uint16_t)number(port)),
		                            { inet_addr(address) } };
	const int fd = (int)must(socket(AF_INET, SOCK_STREAM, 0), "socket");

	must(connect(fd, (const struct sockaddr *)&server, sizeof(server)), "connect");
	return fd;
}

/* One client at a time. Each gets a byte first, and one that asks for nothing is left open. */
[[noreturn]] static void serve(const char *port)
{
	const struct sockaddr_in any = { AF_INET, htons((uint16_t)number(port)) };
	const int listener = (int)must(socket(AF_INET, SOCK_STREAM, 0), "socket");

	(void)signal(SIGPIPE, SIG_IGN);
	must(bind(listener, (const struct sockaddr *)&any, sizeof(any)), "bind");
	must(listen(listener, SOMAXCONN), "listen");
	for (;;) {
		const int client = (int)must(accept(listener, nullptr, nullptr), "accept");
		uint32_t wanted = 1;

		if (recv(client, &wanted, sizeof(wanted), MSG_WAITALL) == sizeof(wanted) &&
		    write(client, data, 1) == 1)
			for (uint32_t sent = 0; sent < wanted && write(client, data, MIB) > 0;)
				sent++;
		if (wanted > 0)
			close(client);
	}
}

static void ask(int server, uint32_t mib)
{
	if (write(server, &mib, sizeof(mib)) < 0 || read(server, data, 1) != 1)
		errx(EXIT_FAILURE, "the server does not answer");
}

static void fetch(int server, uint32_t mib, const char *tunnel)
{
	size_t total = 0;
	double start;

	if (tunnel) {
		must(dprintf(server, "CONNECT %s HTTP/1.1\r\nHost: %s\r\n\r\n", tunnel, tunnel),
		     "write");
		while (!memmem(data, total, "\r\n\r\n", 4) && read(server, data + total, 1) == 1)
			total++;
		total = 0;
	}
	ask(server, mib);
	start = now_ms();
	for (long size; (size = must(read(server, data, MIB), "read")) > 0;)
		total += (size_t)size;
	if (total != (size_t)mib * MIB)
		errx(EXIT_FAILURE, "got %zu bytes of %u MiB", total, mib);
	printf("%.0f\n", mib * 1e3 / (now_ms() - start));
}

static void hold(const char *address, const char *port, uint32_t count)
{
	while (count-- > 0)
		ask(dial(address, port), 0);
	must(dprintf(STDOUT_FILENO, "open\n"), "write");
	must(read(STDIN_FILENO, data, 1), "read");
}

static void time_command(char **command)
{
	posix_spawn_file_actions_t actions;
	double start, first;
	int output[2], status;
	pid_t pid;

	must(pipe2(output, O_CLOEXEC), "pipe");
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, output[1], STDOUT_FILENO);
	start = now_ms();
	if (posix_spawn(&pid, command[0], &actions, nullptr, command, environ) != 0)
		errx(EXIT_FAILURE, "cannot run %s", command[0]);
	close(output[1]);
	must(read(output[0], data, 1), "read");
	first = now_ms();
	if (waitpid(pid, &status, 0) < 0 || status != 0)
		errx(EXIT_FAILURE, "%s failed", command[0]);
	printf("%.3f %.3f\n", first - start, now_ms() - start);
}

int main(int argc, char **argv)
{
	if (argc == 3 && strcmp(argv[1], "serve") == 0)
		serve(argv[2]);
	else if (argc >= 5 && strcmp(argv[1], "fetch") == 0)
		fetch(dial(argv[2], argv[3]), number(argv[4]), argv[5]);
	else if (argc == 5 && strcmp(argv[1], "hold") == 0)
		hold(argv[2], argv[3], number(argv[4]));
	else if (argc >= 3 && strcmp(argv[1], "time") == 0)
		time_command(argv + 2);
	else
		errx(EXIT_FAILURE, "usage: see the top of bench/gateway-tool.c");
	return EXIT_SUCCESS;
}
