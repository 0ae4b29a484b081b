#include "sandbox/keeper.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "base/beneath.h"
#include "base/error.h"
#include "base/log.h"

/* For changes that raise no signal: to a ref further down, or on a network file system. */
static const struct timespec interval = { 1 };

/* dnotify, because closing an inotify descriptor takes longer than all the rest of a run. */
static void watch(int root, const char *path)
{
	const int fd = beneath_open(root, path, O_RDONLY | O_DIRECTORY, BENEATH_NO_SYMLINKS);

	if (fd >= 0)
		fcntl(fd, F_NOTIFY, DN_RENAME | DN_DELETE | DN_MULTISHOT);
}

static int detach(const struct git *git)
{
	const struct project *project = git->project;
	const int kept[] = { project->dir,      project->private_home,
		             project->presence, git->store_fd,
		             git->own,          git->dir,
		             git->common };
	autoclose int null = open("/dev/null", O_RDWR | O_CLOEXEC);

	log_disable();
	for (int fd = 0; fd < 3; fd++)
		if (null < 0 || dup2(null, fd) < 0)
			return fail_errno("set descriptor %d", fd);
	fd_close(&null);
	if (setsid() < 0 || prctl(PR_SET_PDEATHSIG, SIGIO) < 0)
		return fail_errno("detach");
	return fd_close_others(3, kept, ARRAY_SIZE(kept));
}

/* In an arena of its own, as there may be any number of rounds. */
static void sync_once(const struct git *git)
{
	autoarena struct arena arena = {};
	struct project project = *git->project;
	autoclose int lock = project_lock(&project);
	struct git round = *git;

	project.arena = &arena;
	round.project = &project;
	if (lock >= 0)
		(void)!git_sync(&round, GIT_MEANWHILE);
}

static void keep(const struct git *git, pid_t parent)
{
	const int roots[] = { git->own, git->common };
	const bool syncs = git->own >= 0 && !git->holds_back;
	sigset_t wanted;

	sigemptyset(&wanted);
	sigaddset(&wanted, SIGIO);
	if (syncs) {
		watch(git->own, "");
		watch(git->dir, "");
		FOREACH_IN_TABLE (root, roots)
			watch(*root, "refs/heads");
	}
	while (getppid() == parent) {
		if (syncs)
			sync_once(git);
		sigtimedwait(&wanted, nullptr, syncs ? &interval : nullptr);
	}
}

pid_t keeper_start(struct git *git, void (*finish)(void *context), void *context)
{
	const pid_t parent = getpid();
	const pid_t pid = fork();
	sigset_t all;

	if (pid != 0)
		return pid < 0 ? fail_errno("fork") : pid;
	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, nullptr);
	if (detach(git) < 0)
		_exit(EXIT_FAILURE);
	keep(git, parent);
	finish(context);
	_exit(EXIT_SUCCESS);
}

void keeper_stop(pid_t keeper)
{
	kill(keeper, SIGKILL);
	(void)TEMP_FAILURE_RETRY(waitpid(keeper, nullptr, 0));
}
