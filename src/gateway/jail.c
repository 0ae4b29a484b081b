#include "gateway/jail.h"

#include <sched.h>
#include <sys/capability.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/error.h"
#include "base/privilege.h"
#include "gateway/seal.h"

enum {
	NOBODY = 65534
};

/* Any directory would do for the mount, and this one exists wherever agentbox runs. */
static int leave_files(void)
{
	if (unshare(CLONE_NEWNS | CLONE_NEWIPC | CLONE_NEWUTS) < 0 ||
	    mount(nullptr, "/", nullptr, MS_REC | MS_SLAVE, nullptr) < 0 ||
	    mount("tmpfs", "/proc", "tmpfs", MS_RDONLY | MS_NOSUID | MS_NODEV | MS_NOEXEC,
	          nullptr) < 0 ||
	    chdir("/proc") < 0 || syscall(SYS_pivot_root, ".", ".") < 0 ||
	    umount2(".", MNT_DETACH) < 0 || chdir("/") < 0)
		return fail_errno("enter an empty root");
	return 0;
}

/* In a user namespace the user is unprivileged already, and perhaps the only one. */
static int drop_privilege(bool is_root)
{
	cap_t kept = cap_from_text("cap_kill=ep");
	bool failed = !kept;

	for (cap_value_t number = 0; number < cap_max_bits(); number++)
		failed = failed || cap_drop_bound(number) < 0;
	failed = failed ||
	         (is_root && (cap_setgroups(NOBODY, 0, nullptr) < 0 || cap_setuid(NOBODY) < 0)) ||
	         cap_set_proc(kept) < 0 || prctl(PR_SET_DUMPABLE, 0) < 0;
	cap_free(kept);
	return failed ? fail_errno("drop privileges") : 0;
}

int jail_enter(void)
{
	const bool is_root = !is_rootless();

	TRY(leave_files());
	TRY(drop_privilege(is_root));
	return seal_gateway();
}
