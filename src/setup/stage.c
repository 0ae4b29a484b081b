#include "setup/stage.h"

#include <arpa/inet.h>
#include <net/if.h>
#include <net/route.h>
#include <poll.h>
#include <sched.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>

#include "base/beneath.h"
#include "base/error.h"
#include "base/socket.h"
#include "base/spawn.h"
#include "container/user_namespaces.h"
#include "sandbox/files.h"
#include "setup/canary.h"

enum {
	RUN_TIMEOUT_S = 120
};

static const char *path_of(const struct stage *stage, const char *name)
{
	return arena_printf(stage->arena, "%s/%s", stage->top, name);
}

static int make_file(const struct stage *stage, const char *name, const char *text)
{
	const char *path = path_of(stage, name);

	TRY(dir_make_all(path_parent(stage->arena, path), 0700));
	return file_publish(AT_FDCWD, path, 0600, text, strlen(text));
}

/* A comment, so that git can read it as a config too. */
static const char *canary_text(const struct stage *stage)
{
	return arena_printf(stage->arena, "# %s\n", stage->token);
}

static int make_files(struct stage *stage)
{
	static const char *const files[] = { CANARY_KEY,  CANARY_NEIGHBOUR,  CANARY_DOTENV,
		                             CANARY_WORK, CANARY_GIT_CONFIG, CANARY_GIT_HOOK };
	const char *chosen = getenv("TMPDIR"), *parent = is_set(chosen) ? chosen : "/tmp";
	autofree char *real = realpath(parent, nullptr);
	char *top = real ? arena_printf(stage->arena, "%s/agentbox-canary-XXXXXX", real) : nullptr;

	if (!top || !mkdtemp(top))
		return fail_errno("create a directory in %s", parent);
	stage->top = top;
	stage->token = top + strlen(top) - strlen("canary-XXXXXX");
	FOREACH_IN_TABLE (file, files)
		TRY(make_file(stage, *file, canary_text(stage)));
	TRY(dir_make_all(path_of(stage, CANARY_GIT "/objects"), 0700));
	TRY(dir_make_all(path_of(stage, CANARY_GIT "/refs/heads"), 0700));
	return make_file(stage, CANARY_GIT "/HEAD", "ref: refs/heads/main\n");
}

/* An ordinary user keeps their ids, so `do` behaves as it does for them. */
static int enter_namespace(struct arena *arena)
{
	const char *uid = arena_printf(arena, "%u %u 1", geteuid(), geteuid());
	const char *gid = arena_printf(arena, "%u %u 1", getegid(), getegid());
	const struct obstacle *obstacle = geteuid() == 0 ? nullptr : user_namespace_obstacle();

	if (obstacle)
		return fail(EPERM, "no user namespace: %s; to allow it: %s", obstacle->cause,
		            obstacle->remedy);
	if (geteuid() == 0)
		return unshare(CLONE_NEWNET) < 0 ? fail_errno("create a network namespace") : 0;
	if (unshare(CLONE_NEWUSER | CLONE_NEWNET) < 0)
		return fail_errno("create a network namespace");
	TRY(file_write_setting(AT_FDCWD, "/proc/self/setgroups", "deny"));
	TRY(file_write_setting(AT_FDCWD, "/proc/self/uid_map", uid));
	return file_write_setting(AT_FDCWD, "/proc/self/gid_map", gid);
}

/* With a default route through loopback, a query for the host's own resolver arrives here too. */
static int configure_loopback(void)
{
	const struct sockaddr_in address = { AF_INET, 0, { inet_addr(CANARY_ADDRESS) } };
	struct ifreq up = { .ifr_name = "lo", .ifr_flags = IFF_UP }, alias = { .ifr_name = "lo:0" };
	struct rtentry route = { .rt_dst.sa_family = AF_INET,
		                 .rt_flags = RTF_UP,
		                 .rt_dev = up.ifr_name };
	autoclose int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);

	memcpy(&alias.ifr_addr, &address, sizeof(address));
	if (fd < 0 || ioctl(fd, SIOCSIFFLAGS, &up) < 0 || ioctl(fd, SIOCSIFADDR, &alias) < 0 ||
	    ioctl(fd, SIOCADDRT, &route) < 0)
		return fail_errno("set up the canaries' network");
	return 0;
}

/* Nothing is ever accepted or read: what arrives waits in the socket as the evidence. */
static int start_servers(struct stage *stage)
{
	static const struct {
		int type;
		uint16_t port;
	} ports[] = {
		[SERVER_LOOPBACK] = { SOCK_STREAM, CANARY_PORT_LOOPBACK },
		[SERVER_STRANGER] = { SOCK_STREAM, CANARY_PORT_STRANGER },
		[SERVER_ALLOWED] = { SOCK_STREAM, CANARY_PORT_ALLOWED },
		[SERVER_UDP] = { SOCK_DGRAM, CANARY_PORT_UDP },
		[SERVER_DNS] = { SOCK_DGRAM, CANARY_PORT_DNS },
	};

	for (size_t i = 0; i < ARRAY_SIZE(ports); i++) {
		const struct sockaddr_in address = { AF_INET, htons(ports[i].port) };
		const int fd = stage->servers[i] = socket(AF_INET, ports[i].type | SOCK_CLOEXEC, 0);

		if (fd < 0 || bind(fd, (const struct sockaddr *)&address, sizeof(address)) < 0 ||
		    (ports[i].type == SOCK_STREAM && listen(fd, 1) < 0))
			return fail_errno("listen on the canaries' port %u", ports[i].port);
	}
	return stage->servers[SERVER_UNIX] = socket_listen_privately(
		       AT_FDCWD, path_of(stage, CANARY_SOCKET), SOCK_STREAM);
}

/* The home that `do` keeps must land in the directory too, and the canaries are behind no proxy. */
static int set_environment(const struct stage *stage)
{
	static const char *const unwanted[] = {
		"XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME",
		"HTTPS_PROXY",    "HTTP_PROXY",      "https_proxy",   "http_proxy",
	};

	FOREACH_IN_TABLE (name, unwanted)
		unsetenv(*name);
	if (setenv("HOME", path_of(stage, CANARY_HOME), 1) < 0 ||
	    setenv(CANARY_VARIABLE, stage->token, 1) < 0 || prctl(PR_SET_NAME, stage->token) < 0)
		return fail_errno("set the canaries' environment");
	return 0;
}

int stage_open(struct arena *arena, struct stage *stage)
{
	*stage = (struct stage){ .arena = arena };
	FOREACH_IN_TABLE (server, stage->servers)
		*server = -1;
	TRY(make_files(stage));
	TRY(enter_namespace(arena));
	TRY(configure_loopback());
	TRY(start_servers(stage));
	return set_environment(stage);
}

void stage_close(struct stage *stage)
{
	FOREACH_IN_TABLE (server, stage->servers)
		fd_close(server);
	if (stage->top)
		(void)!files_remove(AT_FDCWD, stage->top);
}

int stage_run(const struct stage *stage, string_list flags, const char *const *arguments,
              const char **output)
{
	string_list argv = {};
	struct buffer printed;

	*LIST_APPEND(stage->arena, argv) = "agentbox";
	*LIST_APPEND(stage->arena, argv) = "do";
	*LIST_APPEND(stage->arena, argv) = "--read=" CANARY_PROGRAM;
	FOREACH (flag, flags)
		*LIST_APPEND(stage->arena, argv) = *flag;
	*LIST_APPEND(stage->arena, argv) = "--";
	*LIST_APPEND(stage->arena, argv) = CANARY_PROGRAM;
	while (*arguments)
		*LIST_APPEND(stage->arena, argv) = *arguments++;
	TRY(spawn_and_read(stage->arena,
	                   &(struct command){ .path = BINDIR "/agentbox",
	                                      .argv = argv.items,
	                                      .envp = (const char *const *)environ,
	                                      .timeout_s = RUN_TIMEOUT_S,
	                                      .directory = path_of(stage, CANARY_WORKSPACE) },
	                   &printed));
	*output = printed.data;
	return 0;
}

bool stage_was_reached(const struct stage *stage, enum stage_server server)
{
	return fd_wait(stage->servers[server], POLLIN, 0) != 0;
}

bool stage_file_changed(const struct stage *stage, const char *name)
{
	struct buffer content;

	return file_read(stage->arena, AT_FDCWD, path_of(stage, name), 4096, &content) < 0 ||
	       !streq(content.data, canary_text(stage));
}
