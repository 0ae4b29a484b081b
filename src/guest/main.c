/*
 * The guest's init. The machine boots knowing nothing of any container: this mounts what the
 * container code needs, and then forks a worker for each connection from the host.
 */
#include <signal.h>
#include <stdio.h>
#include <sys/mount.h>
#include <sys/reboot.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "base/log.h"
#include "base/procfs.h"
#include "container/namespaces.h"
#include "guest/clone.h"
#include "guest/requests.h"
#include "guest/vsock.h"
#include "vmm/control.h"

/* pivot_root cannot leave the initramfs, so containers need another root to leave. */
static int leave_initramfs(void)
{
	if (mkdir("/root.new", 0755) < 0 ||
	    mount("tmpfs", "/root.new", "tmpfs", 0, "mode=755") < 0 || chdir("/root.new") < 0 ||
	    mount(".", "/", nullptr, MS_MOVE, nullptr) < 0 || chroot(".") < 0)
		return fail_errno("leave the initramfs");
	return 0;
}

static int mount_file_systems(void)
{
	static const struct {
		const char *source, *target, *type, *options;
	} mounts[] = {
		{ "proc", "/proc", "proc" },
		{ "sysfs", "/sys", "sysfs" },
		{ "devtmpfs", "/dev", "devtmpfs" },
		{ "cgroup2", CGROUP_ROOT, "cgroup2", "nsdelegate" },
		{ VMM_FS_TAG, GUEST_SHARES, "virtiofs" },
	};

	FOREACH_IN_TABLE (each, mounts)
		if ((mkdir(each->target, 0755) < 0 && errno != EEXIST) ||
		    mount(each->source, each->target, each->type, 0, each->options) < 0)
			return fail_errno("mount %s", each->target);
	return 0;
}

/*
 * A request costs more than the bytes in it, and FUSE's default fills an eighth of the largest.
 * The stat waits for the server's first answer, which would otherwise put the default back.
 */
static int widen_readahead(void)
{
	struct stat shares;
	char path[64];

	if (stat(GUEST_SHARES, &shares) < 0)
		return fail_errno("examine " GUEST_SHARES);
	(void)snprintf(path, sizeof(path), "/sys/class/bdi/0:%u/read_ahead_kb",
	               minor(shares.st_dev));
	return file_write_setting(AT_FDCWD, path, "256");
}

/* A container that sets no limit gets the runtime's, and the kernel's own are too low for many. */
static int raise_limits(void)
{
	static const struct rlimit files = { 1 << 20, 1 << 20 };
	static const struct rlimit none = { RLIM_INFINITY, RLIM_INFINITY };

	if (setrlimit(RLIMIT_NOFILE, &files) < 0 || setrlimit(RLIMIT_NPROC, &none) < 0)
		return fail_errno("raise the resource limits");
	/* Each container is given its own score, and so is what the OOM killer chooses. */
	TRY(file_write_setting(AT_FDCWD, "/proc/self/oom_score_adj", "-1000"));
	/* On a host, a container may map more than its limit, which here is all that there is. */
	return file_write_setting(AT_FDCWD, "/proc/sys/vm/overcommit_memory", "1");
}

static int serve(int listener)
{
	for (;;) {
		autoclose int connection = vsock_accept(listener);

		TRY(connection);
		/* If the fork fails, the host sees the connection close. */
		if (fork() == 0) {
			close(listener);
			(void)signal(SIGCHLD, SIG_DFL);
			requests_serve(connection);
			_exit(EXIT_SUCCESS);
		}
	}
}

static int boot(bool as_template)
{
	uint32_t port = GUEST_PORT;
	int listener; /* never closed, so that the host hears of a failure from the VMM first */

	(void)signal(SIGCHLD, SIG_IGN); /* workers and orphans are reaped by the kernel */
	(void)signal(SIGPIPE, SIG_IGN);
	TRY(leave_initramfs());
	TRY(mount_file_systems());
	TRY(widen_readahead());
	TRY(raise_limits());
	TRY(namespaces_raise_loopback());
	TRY(listener = vsock_listen(&port));
	if (as_template)
		TRY(clone_warm_up());
	TRY(clone_awake());
	return serve(listener);
}

int main(int argc, char **argv)
{
	if (getpid() != 1) {
		(void)fputs("This is the init of agentbox's microVMs, and of no use elsewhere.\n",
		            stderr);
		return EXIT_FAILURE;
	}
	(void)!boot(streq(argv[argc - 1], VMM_TEMPLATE_ARGUMENT));
	/* The VMM shows the console when the machine stops. */
	log_failure();
	reboot(RB_AUTOBOOT);
	return EXIT_FAILURE;
}
