#include "container/sibling.h"

#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <sys/pidfd.h>
#include <sys/random.h>

#include "base/log.h"
#include "base/spawn.h"
#include "container/channel.h"
#include "container/limits.h"
#include "container/record.h"
#include "container/status.h"

/*
 * The name leaves the container's id out, or monitoring agents that look for ids in cgroup paths
 * would take this for the container.
 */
static int choose_path(struct container *container, const struct create_options *options,
                       const char *kind, const char **out)
{
	struct arena *arena = &container->arena;
	const char *own = container->config->os.cgroups_path;
	size_t parent = own ? strlen(own) : 0;
	uint64_t random;

	if (getrandom(&random, sizeof(random), 0) < 0)
		return fail_errno("name the %s's cgroup", kind);
	if (options->cgroup_manager == CGROUP_MANAGER_SYSTEMD) {
		*out = arena_printf(arena, "%.*s:agentbox:%s-%016" PRIx64,
		                    own ? (int)strcspn(own, ":") : 0, own ? own : "", kind, random);
		return 0;
	}
	while (parent > 1 && own[parent - 1] == '/')
		parent--;
	while (parent > 0 && own[parent - 1] != '/')
		parent--;
	*out = arena_printf(arena, "%.*sagentbox-%s-%016" PRIx64, (int)parent, own ? own : "", kind,
	                    random);
	return 0;
}

static pid_t fork_into(struct container *container, struct sibling *sibling, struct limits *limits,
                       uint64_t clone_flags)
{
	autoclose int ours = -1, theirs = -1, pidfd = -1;
	const char *path;
	int cradle;
	pid_t pid;

	TRY(limits_create_cradle(limits, &cradle));
	TRY(channel_pair(&ours, &theirs));
	TRY(pid = process_clone(clone_flags, cradle));
	if (pid == 0) {
		fd_close(&ours);
		fd_close(&container->dir); /* the lock must not outlive the runtime */
		if (limits_enter(container, &sibling->cgroup, theirs) < 0) {
			log_failure();
			_exit(EXIT_FAILURE);
		}
		return 0;
	}
	TRY(pidfd = status_identify(container, pid, &sibling->process));
	TRY(limits_apply(container, limits, pid, &path));
	TRY(channel_send_text(ours, STEP_GO, 0, path));
	return pid;
}

pid_t sibling_fork(struct container *container, const struct create_options *options,
                   const struct sibling_options *wanted)
{
	struct sibling *sibling = LIST_APPEND(&container->arena, container->record.siblings);
	struct limits limits = { &sibling->cgroup, wanted->resources };
	const char *path;
	pid_t result;

	*sibling = (struct sibling){ .name = wanted->name, .grace_ms = wanted->grace_ms };
	result = choose_path(container, options, wanted->name, &path);
	if (result == 0)
		result = limits_plan(container, options, path, &limits);
	if (result == 0)
		result = record_save(container);
	if (result == 0)
		result = fork_into(container, sibling, &limits, wanted->clone_flags);
	return result < 0 ? fail_within(result, "the %s's cgroup", wanted->name) : result;
}

static int end_process(struct container *container, const struct sibling *sibling, bool at_once)
{
	autoclose int pidfd = -1;
	const int alive = status_find(container, &sibling->process, &pidfd);

	if (alive <= 0 || (!at_once && fd_wait(pidfd, POLLIN, (int)sibling->grace_ms) > 0))
		return alive;
	pidfd_send_signal(pidfd, SIGKILL, nullptr, 0);
	return status_await_exit(pidfd, sibling->process.pid);
}

int siblings_remove(struct container *container, bool undo)
{
	FOREACH (sibling, container->record.siblings) {
		TRY(end_process(container, sibling, undo));
		TRY(cgroup_destroy(&sibling->cgroup, undo));
	}
	return 0;
}
