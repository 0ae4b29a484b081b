#include "container/workload.h"

#include <inttypes.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "base/beneath.h"
#include "base/procfs.h"
#include "base/spawn.h"
#include "container/credentials.h"
#include "container/devices.h"
#include "container/environment.h"
#include "container/scheduling.h"
#include "container/stand_in.h"

static int set_rlimit(const struct oci_rlimit *wanted, struct rlimit limit)
{
	if (setrlimit((enum __rlimit_resource)wanted->resource, &limit) < 0)
		return fail_errno("process.rlimits: set %s to %" PRIu64,
		                  name_of(oci_rlimit_names, wanted->resource), wanted->hard);
	return 0;
}

int workload_prepare_outside(const struct launch *launch)
{
	const struct oci_process *process = launch->process;

	if (process->oom_score_adj.set) {
		autofree char *score = xasprintf("%" PRId64, process->oom_score_adj.value);

		if (procfs_write(launch->container->proc, "self/oom_score_adj", score) < 0)
			return fail_within(-EPERM, "process.oomScoreAdj");
	}
	if (launch->options->stand_in)
		return 0;
	/* Only raise for now: a low limit on files or memory would break the set-up itself. */
	FOREACH (wanted, process->rlimits) {
		struct rlimit limit;

		if (getrlimit((enum __rlimit_resource)wanted->resource, &limit) < 0 ||
		    limit.rlim_max < wanted->hard)
			TRY(set_rlimit(wanted, (struct rlimit){ limit.rlim_cur, wanted->hard }));
	}
	return 0;
}

int workload_set_rlimits(const struct launch *launch)
{
	FOREACH (wanted, launch->process->rlimits)
		TRY(set_rlimit(wanted, (struct rlimit){ wanted->soft, wanted->hard }));
	return 0;
}

int workload_hide(void)
{
	return prctl(PR_SET_DUMPABLE, 0) < 0 ? fail_errno("become non-dumpable") : 0;
}

int workload_take_stdio(const struct launch *launch)
{
	for (int i = 0; i < 3; i++)
		if (launch->options->stdio[i] >= 0 && dup2(launch->options->stdio[i], i) < 0)
			return fail_errno("set descriptor %d", i);
	return setsid() < 0 ? fail_errno("start a session") : 0;
}

int workload_close_fds(const struct launch *launch, const int kept[static 2])
{
	const int *stdio = launch->options->stdio;
	const struct stand_in *stand_in = launch->options->stand_in;
	int keep[6 + ARRAY_SIZE(stand_in->fds)] = { launch->channel, kept[0],  kept[1],
		                                    stdio[0],        stdio[1], stdio[2] };

	if (stand_in)
		memcpy(keep + 6, stand_in->fds, sizeof(stand_in->fds));

	return fd_close_others(3 + (int)launch->options->extra_fds, keep, ARRAY_SIZE(keep));
}

/* Through the host's /dev/null, the container's root could change that node's owner and mode. */
static int replace_host_null(int root)
{
	autoclose int null = -1;

	for (int i = 0; i < 3; i++) {
		if (!device_is_null(i))
			continue;
		if (null < 0)
			null = beneath_open(root, "/dev/null", O_RDWR | O_NOCTTY | O_NONBLOCK, 0);
		TRY(null);
		if (!device_is_null(null))
			return fail(ENODEV, "the container's /dev/null is not the null device");
		if (fcntl(null, F_SETFL, 0) < 0 || dup2(null, i) < 0)
			return fail_errno("set descriptor %d", i);
	}
	return 0;
}

/* Resolving beneath the root, with no magic links, is what keeps the directory inside it. */
static int enter_cwd(int root, const char *cwd)
{
	autoclose int directory = beneath_open(root, cwd, O_PATH | O_DIRECTORY, 0);

	if (directory < 0)
		return fail_within(directory, "process.cwd");
	return fchdir(directory) < 0 ? fail_errno("process.cwd: enter %s", cwd) : 0;
}

/* Without no_new_privs, only CAP_SYS_ADMIN can load a filter. */
static bool filter_needs_admin(const struct launch *launch)
{
	return launch->container->config->os.seccomp && !launch->process->no_new_privileges;
}

int workload_give_up_admin(const struct launch *launch)
{
	return credentials_set_capabilities(&launch->process->capabilities,
	                                    filter_needs_admin(launch));
}

static int become_configured(struct launch *launch)
{
	const struct oci_process *process = launch->process;
	const struct oci_linux *os = &launch->container->config->os;
	struct arena *arena = &launch->container->arena;
	autoclose int root = open("/", O_PATH | O_DIRECTORY | O_CLOEXEC);
	int in_cwd;

	if (root < 0)
		return fail_errno("open the container's root");
	TRY(replace_host_null(root));
	TRY(scheduling_apply(process, os));
	launch->env = environment_build(arena, root, process);
	/* It may be open only to root, or on some network file systems only to the user. */
	in_cwd = enter_cwd(root, process->cwd);
	TRY(credentials_apply(process, launch->keeps_admin || filter_needs_admin(launch)));
	if (in_cwd < 0)
		TRY(enter_cwd(root, process->cwd));
	umask(process->user.umask.set ? (mode_t)process->user.umask.value : 022);
	return environment_find_program(arena, launch->env, process->args.items[0],
	                                &launch->program);
}

int workload_get_ready(struct launch *launch)
{
	struct stand_in *stand_in = launch->options->stand_in;

	TRY(stand_in ? stand_in->prepare(stand_in, launch) : become_configured(launch));
	/* After the last change of credentials, which clears it. A dead caller says no GO. */
	if (launch->options->dies_with_caller && prctl(PR_SET_PDEATHSIG, SIGKILL) < 0)
		return fail_errno("tie the process to its parent");
	signals_reset();
	TRY(channel_send(launch->channel, STEP_READY, 0, -1));
	return channel_await_go(launch->channel, nullptr);
}

static int confine(const struct launch *launch, int *listener)
{
	const struct oci_seccomp *profile = launch->container->config->os.seccomp;

	return profile ? filter_load(profile, launch->filter, listener) : 0;
}

int workload_confine_child(const void *launch)
{
	int listener;

	return confine(launch, &listener);
}

/* The filter comes last, so that a profile need not allow anything for the runtime's sake. */
int workload_execute(const struct launch *launch)
{
	int listener = -1;

	TRY(confine(launch, &listener));
	if (listener >= 0 && channel_send(launch->channel, STEP_LISTENER, 0, listener) < 0)
		return fail_within(-EPERM, "pass on the seccomp listener");
	execve(launch->program, (char *const *)launch->process->args.items,
	       (char *const *)launch->env.items);
	return fail_errno("exec %s", launch->program);
}
