#include "sandbox/guard.h"

#include <sched.h>
#include <signal.h>
#include <sys/mount.h>
#include <sys/pidfd.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "base/beneath.h"
#include "base/error.h"
#include "base/log.h"
#include "container/tree.h"
#include "sandbox/covers.h"
#include "sandbox/files.h"

enum {
	MAX_NOTES_SIZE = 64 << 20
};

/* Each note ends in a NUL. It is a path, or after this mark the reason for a kill. */
#define FAILURE "!"

/* For changes that raise no signal, as on a network file system. */
static const struct timespec interval = { 1 };

/* By descriptor, as the sandbox can rename a directory. */
struct post {
	const char *path;
	DIR *outside;
	int inside;     /* the same directory among the sandbox's mounts */
	uint64_t stamp; /* when it was last read */
};

struct patrol {
	struct guard *guard;
	const struct project *project;
	int init; /* a pidfd */
	LIST(struct post) posts;
};

static int note(const struct guard *guard, const char *mark, const char *text)
{
	autofree char *whole = xasprintf("%s%s", mark, text);

	return fd_write_all(guard->notes, whole, strlen(whole) + 1);
}

/* A mount can be cloned only in its own namespace, and attached only in the target's. */
static int mount_cover(const struct patrol *patrol, int target, bool is_directory)
{
	const char *source = project_empty(patrol->project, is_directory);
	autoclose int tree = -1;

	if (unshare(CLONE_NEWNS) < 0 ||
	    mount(nullptr, "/", nullptr, MS_PRIVATE | MS_REC, nullptr) < 0)
		return -errno;
	TRY(tree = tree_clone(AT_FDCWD, source, false));
	TRY(tree_make_readonly(tree));
	return setns(patrol->init, CLONE_NEWNS) < 0 ? -errno : tree_attach(tree, target);
}

static int cover(const struct patrol *patrol, const struct post *post, const char *name)
{
	autoclose int target = openat(post->inside, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
	struct stat info;
	int status;
	pid_t pid;

	if (target < 0 || fstat(target, &info) < 0 || (pid = fork()) < 0)
		return fail_errno("cover it");
	if (pid == 0)
		_exit(-mount_cover(patrol, target, S_ISDIR(info.st_mode)));
	if (waitpid(pid, &status, 0) < 0)
		return fail_errno("cover it");
	errno = WIFEXITED(status) ? WEXITSTATUS(status) : EINTR;
	return errno == 0 ? 0 : fail_errno("cover it");
}

static int keep_covered(struct patrol *patrol, const char *path, uint64_t identity)
{
	const struct project *project = patrol->project;
	struct guard *guard = patrol->guard;
	struct ledger_entry *known = ledger_find(guard->covered, path);

	if (known) {
		known->stamps[0] = identity;
		return 0;
	}
	path = arena_printf(project->arena, "%s", path);
	*LIST_APPEND(project->arena, guard->covered) = (struct ledger_entry){ path, { identity } };
	ledger_sort(&guard->covered);
	return git_hide(guard->git, project_from_top(project, path) + 1);
}

static int inspect(struct patrol *patrol, const struct post *post, const struct dirent *entry)
{
	const struct guard *guard = patrol->guard;
	const int dir = dirfd(post->outside);
	const char *name = entry->d_name;
	autofree char *path = xasprintf("%s/%s", streq(post->path, "/") ? "" : post->path, name);
	const struct ledger_entry *known = ledger_find(guard->covered, path);
	const unsigned char type = files_type(post->outside, entry);
	uint64_t identity;
	int result;

	/* A link shows nothing that its target does not. */
	if (type == DT_LNK ||
	    !(known ||
	      (path_is_within(post->path, patrol->project->top) &&
	       survey_would_hide(guard->survey, project_from_top(patrol->project, path), type))))
		return 0;
	identity = stamp_of_identity(dir, name);
	if (identity == STAMP_ABSENT && errno != ENOENT)
		return fail_errno("examine %s", path);
	if (identity == STAMP_ABSENT ||
	    (known ? known->stamps[0] == identity
	           : covers_exempt(guard->git->view, guard->options, path)))
		return 0;
	TRY(note(guard, "", path));
	result = guard->obstacle ? fail(ENOTSUP, "%s", guard->obstacle) : cover(patrol, post, name);
	if (result == 0)
		return keep_covered(patrol, path, identity);
	/* If it has gone or been replaced again, the next round sees to that. */
	if (!guard->obstacle && stamp_of_identity(dir, name) != identity)
		return 0;
	return fail_within(result, "%s was replaced or created", path);
}

static int visit(struct patrol *patrol, struct post *post)
{
	const struct dirent *entry;

	if (stamp_of_path(dirfd(post->outside), "", 0) == post->stamp)
		return 0;
	post->stamp = stamp_to_keep(dirfd(post->outside), "", 0);
	rewinddir(post->outside);
	while ((entry = dir_next(post->outside)))
		TRY(inspect(patrol, post, entry));
	return 0;
}

/* dnotify, because closing an inotify descriptor takes longer than all the rest of a run. */
static int add_post(struct patrol *patrol, int root, const char *path)
{
	struct post post = { path, opendir(path), -1, STAMP_UNSURE };

	if (!post.outside)
		return errno == ENOENT || errno == ENOTDIR ? 0 : fail_errno("watch %s", path);
	if (root >= 0)
		post.inside = beneath_open(root, path, O_PATH | O_DIRECTORY, BENEATH_NO_SYMLINKS);
	*LIST_APPEND(patrol->project->arena, patrol->posts) = post;
	if (fcntl(dirfd(post.outside), F_NOTIFY, DN_CREATE | DN_MULTISHOT) < 0)
		return fail_errno("watch %s", path);
	return 0;
}

static int take_posts(struct patrol *patrol, int proc, pid_t init)
{
	const struct project *project = patrol->project;
	struct arena *arena = project->arena;
	autoclose int root = -1;
	ledger places = {};

	if (!patrol->guard->obstacle) {
		root = openat(proc, arena_printf(arena, "%d/root", init), O_PATH | O_CLOEXEC);
		if (root < 0 || (geteuid() != 0 && setns(patrol->init, CLONE_NEWUSER) < 0))
			return fail_errno("join the sandbox");
	}
	LIST_APPEND(arena, places)->path = project->top;
	LIST_APPEND(arena, places)->path = project->cwd;
	FOREACH (entry, patrol->guard->covered)
		LIST_APPEND(arena, places)->path = path_parent(arena, entry->path);
	ledger_sort(&places);
	FOREACH (place, places)
		TRY(add_post(patrol, root, place->path));
	return 0;
}

/* Returns only on a failure. In a session of its own, it is not stopped along with agentbox. */
static int keep_watch(struct patrol *patrol, int proc, pid_t init, pid_t parent)
{
	const struct git *git = patrol->guard->git;
	const int kept[] = { proc, patrol->init, patrol->guard->notes, git->own, git->common };
	struct rlimit files;
	sigset_t wanted;

	sigfillset(&wanted);
	sigprocmask(SIG_SETMASK, &wanted, nullptr);
	sigemptyset(&wanted);
	sigaddset(&wanted, SIGIO);
	log_disable();
	TRY(fd_close_others(0, kept, ARRAY_SIZE(kept)));
	if (setsid() < 0 || prctl(PR_SET_NAME, "agentbox-guard") < 0 ||
	    getrlimit(RLIMIT_NOFILE, &files) < 0 ||
	    setrlimit(RLIMIT_NOFILE, &(struct rlimit){ files.rlim_max, files.rlim_max }) < 0)
		return fail_errno("detach");
	TRY(take_posts(patrol, proc, init));
	/* After the change of credentials, which clears it. */
	if (prctl(PR_SET_PDEATHSIG, SIGKILL) < 0)
		return fail_errno("detach");
	while (getppid() == parent) {
		FOREACH (post, patrol->posts)
			TRY(visit(patrol, post));
		sigtimedwait(&wanted, nullptr, &interval);
	}
	return fail(ESRCH, "agentbox has gone");
}

void guard_prepare(struct guard *guard, const struct view *view)
{
	guard->found = guard->survey->found;
	FOREACH (path, view->hidden)
		*LIST_APPEND(view->project->arena, guard->covered) =
			(struct ledger_entry){ *path, { stamp_of_identity(AT_FDCWD, *path) } };
	ledger_sort(&guard->covered);
}

int guard_start(struct guard *guard, int proc, pid_t init)
{
	autoclose int pidfd = -1, notes = -1;
	struct patrol patrol = { guard, guard->survey->project };
	pid_t parent;

	if (guard->pid > 0)
		return 0;
	parent = getpid();
	patrol.init = pidfd = pidfd_open(init, 0);
	guard->notes = notes = fd_in_memory(nullptr, 0);
	if (pidfd < 0 || notes < 0 || (guard->pid = fork()) < 0)
		return fail_errno("watch the hidden files");
	if (guard->pid > 0) {
		fd_take(&notes);
		return 0;
	}
	(void)!keep_watch(&patrol, proc, init, parent);
	(void)!note(guard, FAILURE, error_text());
	_exit(pidfd_send_signal(pidfd, SIGKILL, nullptr, 0) < 0);
}

int guard_stop(struct guard *guard, int status)
{
	struct arena *arena = guard->survey->project->arena;
	autoclose int notes = guard->pid > 0 ? guard->notes : -1;
	struct buffer text;

	if (notes < 0)
		return status;
	kill(guard->pid, SIGKILL);
	(void)TEMP_FAILURE_RETRY(waitpid(guard->pid, nullptr, 0));
	lseek(notes, 0, SEEK_SET);
	TRY(fd_read_all(arena, notes, MAX_NOTES_SIZE, &text));
	for (const char *at = text.data; at < text.data + text.size; at += strlen(at) + 1) {
		const char *reason = text_after(at, FAILURE);

		/* With another status, the guard failed because the sandbox had ended. */
		if (!reason)
			LIST_APPEND(arena, guard->late)->path = at;
		else if (status == 128 + SIGKILL)
			status = fail(EPERM, "ended the sandbox, to keep files hidden: %s", reason);
	}
	ledger_sort(&guard->late);
	return status;
}

/* Under any name, as a cover moves with its directory. */
static bool was_found(const struct guard *guard, const struct ledger_entry *now)
{
	const struct ledger_entry *same = ledger_find(guard->found, now->path);

	if (same && same->stamps[0] == now->stamps[0])
		return true;
	FOREACH (entry, guard->found)
		if (entry->stamps[0] == now->stamps[0])
			return true;
	return false;
}

void guard_report(const struct guard *guard)
{
	const struct project *project = guard->survey->project;

	FOREACH (entry, guard->late)
		log_warning("%s was replaced or created during the run, and was briefly visible: "
		            "if the command is to write it, name it with --write",
		            entry->path);
	FOREACH (entry, guard->survey->found) {
		const char *path = path_join(project->arena, project->top, entry->path);

		/* A directory that cannot be read has no identity, and a warning of its own. */
		if (survey_hides(entry) && entry->stamps[0] != STAMP_ABSENT &&
		    !was_found(guard, entry) && !ledger_find(guard->late, path) &&
		    !covers_exempt(guard->git->view, guard->options, path))
			log_warning("%s was replaced or created during the run, and was not hidden",
			            path);
	}
}
