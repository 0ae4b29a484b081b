/*
 * Times OCI runtimes side by side, and prints one line for each sample: scenario, runtime, value.
 *
 *   measure SAMPLES WORK_DIRECTORY SCENARIO[,SCENARIO...] NAME=PATH...
 *
 * The work directory holds two bundles: `true`, which exits at once, and `sleep`, which does not.
 * The runtimes take turns in short blocks, so that a change in the host's load hits all alike,
 * while each still pays for the clean-up that the kernel defers from its own previous run.
 */
#include <ftw.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>

#include "base/error.h"
#include "base/fd.h"
#include "base/text.h"

enum {
	BLOCK = 10,
	IDLE_US = 100 * 1000,
	MAX_WORDS = 16
};

struct runtime {
	const char *name, *path, *root, *pid_file;
	const char *id; /* a fresh one for each sample, as engines use */
	pid_t init;
	long peak_kib;
};

static double now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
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
static int call(struct runtime *runtime, const char *const *words)
{
	const char *argv[MAX_WORDS] = { runtime->path, "--root", runtime->root };
	pid_t pid;

	for (size_t i = 0; words[i]; i++)
		argv[3 + i] = words[i];
	if ((errno = posix_spawn(&pid, argv[0], NULL, NULL, (char *const *)argv, environ)) != 0)
		pid = -1;
	return await(runtime, pid, words[0]);
}
#define CALL(runtime, ...) call(runtime, (const char *const[]){ __VA_ARGS__, NULL })

static int run(struct runtime *runtime)
{
	return CALL(runtime, "run", "--bundle", "true", runtime->id);
}

/* As containerd's shim does, this program reaps the container as its subreaper. */
static int take_pid_file(struct runtime *runtime)
{
	autoarena struct arena arena = { 0 };
	struct buffer digits;
	uint64_t pid;

	TRY(file_read(&arena, AT_FDCWD, runtime->pid_file, 16, &digits));
	TRY(parse_unsigned(digits.data, INT32_MAX, &pid));
	runtime->init = (pid_t)pid;
	return unlink(runtime->pid_file) < 0 ? fail_errno("remove %s", runtime->pid_file) : 0;
}

static int lifecycle(struct runtime *runtime)
{
	TRY(CALL(runtime, "create", "--bundle", "true", "--pid-file", runtime->pid_file,
	         runtime->id));
	TRY(take_pid_file(runtime));
	TRY(CALL(runtime, "start", runtime->id));
	TRY(await(runtime, runtime->init, "container"));
	return CALL(runtime, "delete", runtime->id);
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

static int stop_sleeper(struct runtime *runtime)
{
	TRY(CALL(runtime, "kill", runtime->name, "KILL"));
	waitpid(runtime->init, NULL, 0);
	return CALL(runtime, "delete", runtime->name);
}

static int rest(struct runtime *runtime UNUSED)
{
	return usleep(IDLE_US);
}

static int remove_entry(const char *path, const struct stat *info UNUSED, int kind UNUSED,
                        struct FTW *place UNUSED)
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
	{ "exec", exec, NULL, start_sleeper, stop_sleeper },
	{ "exec-idle", exec, rest, start_sleeper, stop_sleeper },
	{ "rss", run, .reports_memory = true },
};

static int take_block(const struct scenario *scenario, struct runtime *runtime)
{
	static unsigned serial;

	if (scenario->before_block)
		TRY(scenario->before_block(runtime));
	/* The first of each block warms the caches, and is not counted. */
	for (int sample = 0; sample <= BLOCK; sample++) {
		autofree char *id = xasprintf("bench-%u", serial++);
		double began, took;

		runtime->id = id;
		if (scenario->before_each)
			TRY(scenario->before_each(runtime));
		began = now_ms();
		TRY(scenario->timed(runtime));
		took = now_ms() - began;
		if (sample > 0)
			printf("%s %s %.3f\n", scenario->name, runtime->name,
			       scenario->reports_memory ? (double)runtime->peak_kib / 1024 : took);
	}
	if (scenario->after_block)
		TRY(scenario->after_block(runtime));
	return rest(runtime);
}

static int measure(struct arena *arena, int argc, char **argv)
{
	LIST(struct runtime) runtimes = { 0 };
	uint64_t samples;

	if (argc < 5)
		return fail(EINVAL, "usage: measure SAMPLES WORK_DIRECTORY SCENARIOS NAME=PATH...");
	TRY(parse_unsigned(argv[1], UINT32_MAX, &samples));
	if (chdir(argv[2]) < 0 || prctl(PR_SET_CHILD_SUBREAPER, 1) < 0)
		return fail_errno("enter %s", argv[2]);
	for (int i = 4; i < argc; i++) {
		const char *name = strsep(&argv[i], "=");

		if (!argv[i])
			return fail(EINVAL, "%s is not NAME=PATH", name);
		*LIST_APPEND(arena, runtimes) =
			(struct runtime){ name, argv[i],
			                  arena_printf(arena, "%s/%s", argv[2], name),
			                  arena_printf(arena, "%s/%s.pid", argv[2], name) };
	}
	FOREACH_IN_TABLE (scenario, scenarios)
		for (uint64_t done = 0;
		     done < samples && text_has_word(argv[3], ",", scenario->name); done += BLOCK)
			FOREACH (runtime, runtimes)
				TRY(take_block(scenario, runtime));
	return 0;
}

int main(int argc, char **argv)
{
	autoarena struct arena arena = { 0 };

	if (measure(&arena, argc, argv) == 0)
		return EXIT_SUCCESS;
	(void)fprintf(stderr, "measure: %s\n", error_text());
	return EXIT_FAILURE;
}
