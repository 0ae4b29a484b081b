/*
 * Times OCI runtimes side by side, and prints one line for each sample: scenario, runtime, value,
 * and the CPU time of the processes that were waited for.
 *
 *   measure SAMPLES WORK_DIRECTORY SCENARIO[,SCENARIO...] NAME=PATH...
 *
 * The work directory holds two bundles: `true`, which exits at once, and `sleep`, which does not.
 * For `run`, a PATH of @FILE stands for another kind of program: the command in FILE, a word a
 * line. The runtimes take turns in short blocks, so that a change in the host's load hits all
 * alike, while each still pays for the clean-up that the kernel defers from its own previous run.
 */
#include <ftw.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>

#include "base/error.h"
#include "base/fd.h"
#include "base/socket.h"
#include "base/text.h"

enum {
	BLOCK = 10,
	BURST = 64,
	IDLE_US = 100 * 1000,
	MAX_WORDS = 16
};

struct runtime {
	const char *name, *path, *root, *pid_file, *console_socket;
	const char *id; /* a fresh one for each sample, as engines use */
	string_list command;
	pid_t init;
	int console;
	long peak_kib;
};

static double now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

static double children_cpu_ms(void)
{
	struct rusage usage;

	getrusage(RUSAGE_CHILDREN, &usage);
	return (double)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * 1e3 +
	       (double)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1e3;
}

static int await(struct runtime *runtime, pid_t pid, const char *what)
{
	struct rusage usage;
	int status;

	if (pid < 0 || wait4(pid, &status, 0, &usage) < 0)
		return fail_errno("%s %s", runtime->name, what);
	runtime->peak_kib = usage.ru_maxrss;
	return status == 0 ? 0 : fail(EIO, "%s %s: wait status %d", runtime->name, what, status);
}

/* A child's peak RSS starts from its parent's, so this program is small, and static. */
static pid_t spawn(const char *const *argv)
{
	posix_spawn_file_actions_t quiet;
	pid_t pid;

	posix_spawn_file_actions_init(&quiet);
	posix_spawn_file_actions_addopen(&quiet, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
	if ((errno = posix_spawnp(&pid, argv[0], &quiet, nullptr, (char *const *)argv, environ)) !=
	    0)
		pid = -1;
	posix_spawn_file_actions_destroy(&quiet);
	return pid;
}

static pid_t begin(const struct runtime *runtime, const char *const *words)
{
	const char *argv[MAX_WORDS] = { runtime->path, "--root", runtime->root };

	for (size_t i = 0; words[i]; i++)
		argv[3 + i] = words[i];
	return spawn(argv);
}
#define BEGIN(runtime, ...) begin(runtime, (const char *const[]){ __VA_ARGS__, nullptr })
#define CALL(runtime, verb, ...) await(runtime, BEGIN(runtime, verb, __VA_ARGS__), verb)

static int run(struct runtime *runtime)
{
	if (runtime->command.count > 0)
		return await(runtime, spawn(runtime->command.items), "run");
	return CALL(runtime, "run", "--bundle", "true", runtime->id);
}

static int burst(struct runtime *runtime)
{
	pid_t pids[BURST];

	for (int i = 0; i < BURST; i++) {
		autofree char *id = xasprintf("%s-%d", runtime->id, i);

		pids[i] = BEGIN(runtime, "run", "--bundle", "true", id);
	}
	FOREACH_IN_TABLE (pid, pids)
		TRY(await(runtime, *pid, "run"));
	return 0;
}

/* As containerd's shim does, this program reaps the container as its subreaper. */
static int take_pid_file(struct runtime *runtime)
{
	autoarena struct arena arena = {};
	struct buffer digits;
	uint64_t pid;

	TRY(file_read(&arena, AT_FDCWD, runtime->pid_file, 16, &digits));
	TRY(parse_unsigned(digits.data, INT32_MAX, &pid));
	runtime->init = (pid_t)pid;
	return unlink(runtime->pid_file) < 0 ? fail_errno("remove %s", runtime->pid_file) : 0;
}

static int finish_lifecycle(struct runtime *runtime)
{
	TRY(take_pid_file(runtime));
	TRY(CALL(runtime, "start", runtime->id));
	TRY(await(runtime, runtime->init, "container"));
	return CALL(runtime, "delete", runtime->id);
}

static int lifecycle(struct runtime *runtime)
{
	TRY(CALL(runtime, "create", "--bundle", "true", "--pid-file", runtime->pid_file,
	         runtime->id));
	return finish_lifecycle(runtime);
}

static int open_console(struct runtime *runtime)
{
	return runtime->console =
	               socket_listen_privately(AT_FDCWD, runtime->console_socket, SOCK_STREAM);
}

/* The terminal stays open for as long as the message that carries it is unread. */
static int terminal(struct runtime *runtime)
{
	autoclose int connection = -1;

	TRY(CALL(runtime, "create", "--bundle", "true", "--pid-file", runtime->pid_file,
	         "--console-socket", runtime->console_socket, runtime->id));
	connection = accept4(runtime->console, nullptr, nullptr, SOCK_CLOEXEC);
	return connection < 0 ? fail_errno("accept a terminal") : finish_lifecycle(runtime);
}

static int close_console(struct runtime *runtime)
{
	fd_close(&runtime->console);
	return unlink(runtime->console_socket) < 0
	               ? fail_errno("remove %s", runtime->console_socket)
	               : 0;
}

static int start_sleeper(struct runtime *runtime)
{
	TRY(CALL(runtime, "run", "-d", "--bundle", "sleep", "--pid-file", runtime->pid_file,
	         runtime->name));
	return take_pid_file(runtime);
}

static int exec(struct runtime *runtime)
{
	return CALL(runtime, "exec", runtime->name, "/bin/true");
}

static int state(struct runtime *runtime)
{
	return CALL(runtime, "state", runtime->name);
}

static int list(struct runtime *runtime)
{
	return CALL(runtime, "list", "--format", "json");
}

static int ps(struct runtime *runtime)
{
	return CALL(runtime, "ps", "--format", "json", runtime->name);
}

static int update(struct runtime *runtime)
{
	return CALL(runtime, "update", "--pids-limit", "64", "--cpu-quota", "50000", runtime->name);
}

static int kill_sleeper(struct runtime *runtime)
{
	TRY(CALL(runtime, "kill", runtime->name, "KILL"));
	return waitpid(runtime->init, nullptr, 0) < 0 ? fail_errno("wait for a container") : 0;
}

static int leave_stopped(struct runtime *runtime)
{
	TRY(start_sleeper(runtime));
	return kill_sleeper(runtime);
}

static int delete_sleeper(struct runtime *runtime)
{
	return CALL(runtime, "delete", runtime->name);
}

static int stop_sleeper(struct runtime *runtime)
{
	TRY(kill_sleeper(runtime));
	return delete_sleeper(runtime);
}

static int rest(struct runtime *)
{
	return usleep(IDLE_US);
}

static int remove_entry(const char *path, const struct stat *, int, struct FTW *)
{
	return remove(path);
}

/* Both crun and agentbox keep their seccomp cache under the state root. */
static int clear_cache(struct runtime *runtime)
{
	if (nftw(runtime->root, remove_entry, 8, FTW_DEPTH | FTW_PHYS) < 0 && errno != ENOENT)
		return fail_errno("remove %s", runtime->root);
	return 0;
}

typedef int (*step)(struct runtime *runtime);

static const struct scenario {
	const char *name;
	step timed, before_each, before_block, after_block;
	bool reports_memory;
} scenarios[] = {
	{ "run", run },
	{ "run-idle", run, rest },
	{ "run-cold", run, clear_cache },
	{ "lifecycle", lifecycle },
	{ "lifecycle-idle", lifecycle, rest },
	{ "terminal", terminal, nullptr, open_console, close_console },
	{ "burst", burst },
	{ "exec", exec, nullptr, start_sleeper, stop_sleeper },
	{ "exec-idle", exec, rest, start_sleeper, stop_sleeper },
	{ "state", state, nullptr, start_sleeper, stop_sleeper },
	{ "list", list, nullptr, start_sleeper, stop_sleeper },
	{ "ps", ps, nullptr, start_sleeper, stop_sleeper },
	{ "update", update, nullptr, start_sleeper, stop_sleeper },
	{ "delete", delete_sleeper, leave_stopped },
	{ "rss", run, .reports_memory = true },
};

static int take_block(const struct scenario *scenario, struct runtime *runtime, uint64_t size)
{
	static unsigned serial;

	if (scenario->before_block)
		TRY(scenario->before_block(runtime));
	/* The first of each block warms the caches, and is not counted. */
	for (uint64_t sample = 0; sample <= size; sample++) {
		autofree char *id = xasprintf("bench-%u", serial++);
		double began, took, cpu_before;

		runtime->id = id;
		if (scenario->before_each)
			TRY(scenario->before_each(runtime));
		cpu_before = children_cpu_ms();
		began = now_ms();
		TRY(scenario->timed(runtime));
		took = now_ms() - began;
		if (sample > 0)
			printf("%s %s %.3f %.3f\n", scenario->name, runtime->name,
			       scenario->reports_memory ? (double)runtime->peak_kib / 1024 : took,
			       children_cpu_ms() - cpu_before);
	}
	if (scenario->after_block)
		TRY(scenario->after_block(runtime));
	return rest(runtime);
}

static int add_runtime(struct arena *arena, const char *work, char *word, struct runtime *out)
{
	const char *name = strsep(&word, "=");
	struct buffer lines;

	if (!word)
		return fail(EINVAL, "%s is not NAME=PATH", name);
	*out = (struct runtime){ name, word, arena_printf(arena, "%s/%s", work, name),
		                 arena_printf(arena, "%s/%s.pid", work, name),
		                 arena_printf(arena, "%s/%s.console", work, name) };
	if (word[0] != '@')
		return 0;
	TRY(file_read(arena, AT_FDCWD, word + 1, 1 << 20, &lines));
	while ((word = strsep(&lines.data, "\n")) && *word)
		*LIST_APPEND(arena, out->command) = word;
	return 0;
}

static int measure(struct arena *arena, int argc, char **argv)
{
	LIST(struct runtime) runtimes = {};
	uint64_t samples;

	if (argc < 5)
		return fail(EINVAL, "usage: measure SAMPLES WORK_DIRECTORY SCENARIOS NAME=PATH...");
	TRY(parse_unsigned(argv[1], UINT32_MAX, &samples));
	if (chdir(argv[2]) < 0 || prctl(PR_SET_CHILD_SUBREAPER, 1) < 0)
		return fail_errno("enter %s", argv[2]);
	for (int i = 4; i < argc; i++)
		TRY(add_runtime(arena, argv[2], argv[i], LIST_APPEND(arena, runtimes)));
	FOREACH_IN_TABLE (scenario, scenarios)
		for (uint64_t done = 0;
		     done < samples && text_has_word(argv[3], ",", scenario->name); done += BLOCK)
			FOREACH (runtime, runtimes)
				TRY(take_block(scenario, runtime,
				               samples - done < BLOCK ? samples - done : BLOCK));
	return 0;
}

int main(int argc, char **argv)
{
	autoarena struct arena arena = {};

	if (measure(&arena, argc, argv) == 0)
		return EXIT_SUCCESS;
	(void)fprintf(stderr, "measure: %s\n", error_text());
	return EXIT_FAILURE;
}
