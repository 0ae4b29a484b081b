#include "vmm/jail.h"

#include <grp.h>
#include <linux/capability.h>
#include <linux/securebits.h>
#include <sched.h>
#include <stdint.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "base/error.h"
#include "base/procfs.h"

/* Never CAP_DAC_READ_SEARCH, which opens any file by its handle. */
static const uint32_t file_capabilities = 1U << CAP_CHOWN | 1U << CAP_DAC_OVERRIDE |
                                          1U << CAP_FOWNER | 1U << CAP_FSETID | 1U << CAP_SETUID |
                                          1U << CAP_SETGID | 1U << CAP_SETFCAP;

/*
 * The new root is attached nowhere, so ".." leads nowhere, and no mount namespace has to be
 * copied and taken apart. It stays open because closing it would wait for an RCU grace period.
 */
static int enter_empty_root(void)
{
	autoclose int context = fsopen("tmpfs", FSOPEN_CLOEXEC);
	int root;

	if (context < 0 || fsconfig(context, FSCONFIG_CMD_CREATE, nullptr, nullptr, 0) < 0)
		return fail_errno("make the VMM's empty root");
	root = fsmount(context, FSMOUNT_CLOEXEC,
	               MOUNT_ATTR_RDONLY | MOUNT_ATTR_NOSUID | MOUNT_ATTR_NODEV |
	                       MOUNT_ATTR_NOEXEC);
	if (root < 0 || fchdir(root) < 0 || chroot(".") < 0)
		return fail_errno("enter the VMM's empty root");
	return 0;
}

static int limit_bounding_set(void)
{
	for (unsigned number = 0;; number++) {
		const bool kept = number < 32 && (file_capabilities >> number & 1);

		if (!kept && prctl(PR_CAPBSET_DROP, number) < 0)
			return errno == EINVAL ? 0 : fail_errno("limit the VMM's bounding set");
	}
}

static int drop_capabilities(void)
{
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct held[2], kept[2] = {};

	TRY(limit_bounding_set());
	if (syscall(SYS_capget, &header, held) < 0)
		return fail_errno("read the VMM's capabilities");
	kept[0].effective = kept[0].permitted = held[0].permitted & file_capabilities;
	if (syscall(SYS_capset, &header, kept) < 0)
		return fail_errno("drop the VMM's capabilities");
	return 0;
}

/* Not at execve, as for a container: a container's profile forbids making the jail. */
static int take_labels(int proc, const struct jail_labels *labels)
{
	if (labels->apparmor) {
		autofree char *request = xasprintf("changeprofile %s", labels->apparmor);

		if (procfs_write(proc, "thread-self/attr/apparmor/current", request) < 0)
			return fail_within(-EPERM, "process.apparmorProfile");
	}
	if (labels->selinux && procfs_write(proc, "thread-self/attr/current", labels->selinux) < 0)
		return fail_within(-EPERM, "process.selinuxLabel");
	return 0;
}

int jail_gain_privilege(void)
{
	if (geteuid() != 0 && unshare(CLONE_NEWUSER | CLONE_NEWNS) < 0)
		return fail_errno("make a user namespace for the VMM");
	return 0;
}

int jail_enter(const struct jail_labels *labels)
{
	autoclose int proc = procfs_open();

	TRY(proc);
	TRY(enter_empty_root());
	TRY(take_labels(proc, labels));
	fd_close(&proc);
	/* A user namespace can forbid this. The groups are then the unprivileged user's own. */
	if (setgroups(0, nullptr) < 0 && errno != EPERM)
		return fail_errno("drop the VMM's groups");
	/* The file server changes its ids, and may not have started as root. */
	if (prctl(PR_SET_SECUREBITS, SECBIT_NO_SETUID_FIXUP) < 0)
		return fail_errno("keep the VMM's capabilities");
	TRY(drop_capabilities());
	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 || prctl(PR_SET_DUMPABLE, 0) < 0)
		return fail_errno("jail the VMM");
	return 0;
}
