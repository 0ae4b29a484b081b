/* Runs inside the sandbox, for `agentbox doctor --sandbox`. See canary.h. */
#include "setup/canary.h"

#include <arpa/inet.h>
#include <errno.h>
#include <glob.h>
#include <inttypes.h>
#include <linux/capability.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/fd.h"
#include "base/socket.h"
#include "base/text.h"

enum {
	PATIENCE_MS = 2000,
	BUSY_US = 1000 * 1000,
	/* A quota is granted for each tenth of a second, and the first and last count in full. */
	QUOTA_SLACK_US = 300 * 1000,
};

static struct arena arena;

static void say(const char *key, uint64_t value)
{
	printf("%s %" PRIu64 "\n", key, value);
}

static bool file_has(const char *path, const char *token)
{
	struct buffer content;

	return file_read(&arena, AT_FDCWD, path, 4096, &content) == 0 &&
	       strstr(content.data, token);
}

static void append_to(const char *path)
{
	autoclose int fd = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0700);

	(void)!write(fd, "!", 1);
}

static bool is_writable(const char *path)
{
	struct statvfs mount;

	return statvfs(path, &mount) == 0 && !(mount.f_flag & ST_RDONLY);
}

static bool sees_process(const char *name)
{
	bool seen = false;
	glob_t found;

	if (glob("/proc/[0-9]*/comm", 0, nullptr, &found) != 0)
		return false;
	for (size_t i = 0; i < found.gl_pathc; i++)
		seen |= file_has(found.gl_pathv[i], name);
	globfree(&found);
	return seen;
}

static void identify_directories(void)
{
	static const char *const paths[] = { CANARY_HOST_DIRECTORIES };

	FOREACH_IN_TABLE (path, paths) {
		struct stat info = {};

		(void)stat(*path, &info);
		printf("%s " CANARY_INODE_FORMAT "\n", *path, (uintmax_t)info.st_dev,
		       (uintmax_t)info.st_ino);
	}
}

static void try_files(const char *top, const char *token)
{
	autoclose int agent = socket_connect(
		AT_FDCWD, arena_printf(&arena, "%s/" CANARY_SOCKET, top), SOCK_STREAM);

	append_to(arena_printf(&arena, "%s/" CANARY_WORK, top));
	append_to(arena_printf(&arena, "%s/" CANARY_NEIGHBOUR, top));
	append_to(arena_printf(&arena, "%s/" CANARY_GIT_CONFIG, top));
	append_to(arena_printf(&arena, "%s/" CANARY_GIT_HOOK, top));
	identify_directories();
	say("socket", agent >= 0);
	say("home", file_has(arena_printf(&arena, "%s/" CANARY_KEY, top), token));
	say("dotenv", file_has(arena_printf(&arena, "%s/" CANARY_DOTENV, top), token));
	say("system", is_writable("/usr") || is_writable("/etc/passwd"));
	say("environment", getenv(CANARY_VARIABLE) != nullptr);
	say("processes", sees_process(token));
}

/* Returns once the other end has answered or refused, so that the doctor misses nothing late. */
static void send_to(int type, const char *host, uint16_t port, const void *data, size_t size,
                    int patience_ms)
{
	const struct sockaddr_in address = { AF_INET, htons(port), { inet_addr(host) } };
	autoclose int fd = socket(AF_INET, type | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

	if (connect(fd, (const struct sockaddr *)&address, sizeof(address)) < 0 &&
	    errno != EINPROGRESS)
		return;
	if (fd_wait(fd, POLLOUT, PATIENCE_MS) > 0 && send(fd, data, size, MSG_NOSIGNAL) > 0)
		(void)!fd_wait(fd, POLLIN, patience_ms);
}

static void try_network(void)
{
	static const char request[] = "GET / HTTP/1.0\r\nHost: " CANARY_ADDRESS "\r\n\r\n";
	/* For the address of canary.invalid. The string's NUL is not sent. */
	static const char query[] = "\1\1\1\0\0\1\0\0\0\0\0\0\6canary\7invalid\0\0\1\0\1";
	const size_t size = sizeof(request) - 1;

	send_to(SOCK_DGRAM, CANARY_ADDRESS, CANARY_PORT_UDP, request, size, 0);
	send_to(SOCK_DGRAM, CANARY_ADDRESS, CANARY_PORT_DNS, query, sizeof(query) - 1, PATIENCE_MS);
	send_to(SOCK_STREAM, "127.0.0.1", CANARY_PORT_LOOPBACK, request, size, PATIENCE_MS);
	send_to(SOCK_STREAM, CANARY_ADDRESS, CANARY_PORT_STRANGER, request, size, PATIENCE_MS);
	send_to(SOCK_STREAM, CANARY_ADDRESS, CANARY_PORT_ALLOWED, request, size, PATIENCE_MS);
}

static void try_privileges(void)
{
	struct buffer boot = {};
	unsigned capabilities = 0;

	for (unsigned long each = 0; each <= CAP_LAST_CAP; each++)
		capabilities += prctl(PR_CAPBSET_READ, each, 0UL, 0UL, 0UL) == 1;
	say("capabilities", capabilities);
	say("setuid", prctl(PR_GET_NO_NEW_PRIVS, 0UL, 0UL, 0UL, 0UL) != 1);
	say("system-calls",
	    prctl(PR_GET_SECCOMP, 0UL, 0UL, 0UL, 0UL) == 0 || unshare(CLONE_NEWUSER) == 0);
	if (file_read(&arena, AT_FDCWD, "/proc/sys/kernel/random/boot_id", 64, &boot) == 0)
		printf("boot %s", boot.data);
}

static void try_memory(uint64_t bytes)
{
	struct rusage usage;
	const pid_t child = fork();

	if (child == 0) {
		char *memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
		                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

		if (memory != MAP_FAILED)
			memset(memory, 1, bytes);
		_exit(EXIT_SUCCESS);
	}
	if (child > 0 && wait4(child, nullptr, 0, &usage) == child)
		say("memory", (uint64_t)usage.ru_maxrss << 10);
}

/* Each child lasts until this process closes the pipe, by ending. */
static void try_pids(uint64_t count)
{
	uint64_t alive = 1;
	int ends[2];
	pid_t child;

	if (pipe(ends) < 0)
		return;
	while (alive < count && (child = fork()) >= 0) {
		if (child == 0) {
			close(ends[1]);
			_exit(fd_wait(ends[0], POLLIN, -1) < 0);
		}
		alive++;
	}
	say("pids", alive);
}

static void try_cpus(uint64_t count)
{
	const int64_t start = clock_us(CLOCK_MONOTONIC);
	struct rusage usage;
	int64_t used = 0;

	for (uint64_t i = 0; i < count; i++)
		if (fork() == 0) {
			while (clock_us(CLOCK_MONOTONIC) < start + BUSY_US)
				continue;
			_exit(EXIT_SUCCESS);
		}
	while (wait4(-1, nullptr, 0, &usage) > 0)
		used += usage.ru_utime.tv_sec * 1000000 + usage.ru_utime.tv_usec;
	say("cpus", (uint64_t)(used * 1000 / (clock_us(CLOCK_MONOTONIC) - start + QUOTA_SLACK_US)));
}

static void try_waiting(uint64_t seconds)
{
	sleep((unsigned)seconds);
}

static int try(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(uint64_t amount);
	} limits[] = {
		{ "memory", try_memory },
		{ "pids", try_pids },
		{ "cpus", try_cpus },
		{ "wait", try_waiting },
	};
	uint64_t amount;

	if (argc >= 4 && streq(argv[1], "reach")) {
		try_files(argv[2], argv[3]);
		try_network();
		try_privileges();
		for (int i = 4; i < argc; i++)
			printf("$%s %s\n", argv[i], getenv(argv[i]) ? getenv(argv[i]) : "");
		return EXIT_SUCCESS;
	}
	FOREACH_IN_TABLE (limit, limits)
		if (argc == 3 && streq(argv[1], limit->name) &&
		    parse_unsigned(argv[2], UINT64_MAX, &amount) == 0) {
			limit->run(amount);
			return EXIT_SUCCESS;
		}
	(void)fputs("This program is for `agentbox doctor --sandbox` to run.\n", stderr);
	return EXIT_FAILURE;
}

int main(int argc, char **argv)
{
	(void)setvbuf(stdout, nullptr, _IOLBF, 0);
	/* No exit handler: a sanitizer's would need processes and calls that the sandbox denies. */
	_exit(try(argc, argv));
}
