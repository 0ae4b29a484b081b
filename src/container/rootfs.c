#include "container/rootfs.h"

#include <linux/magic.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/syscall.h>
#include <sys/vfs.h>

#include "base/beneath.h"
#include "container/devices.h"
#include "container/label.h"
#include "container/masks.h"
#include "container/mounts.h"
#include "container/sources.h"
#include "container/tree.h"

static int identify(int fd, struct statx *out)
{
	if (statx(fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_INO | STATX_MNT_ID, out) < 0)
		return fail_errno("examine a mount point");
	return 0;
}

bool rootfs_is_root(const struct rootfs *rootfs, int fd)
{
	struct statx info;

	return identify(fd, &info) == 0 && info.stx_mnt_id == rootfs->identity.stx_mnt_id &&
	       (info.stx_attributes & STATX_ATTR_MOUNT_ROOT);
}

int rootfs_attach(const struct rootfs *rootfs, int tree, int target, bool may_cover_proc)
{
	struct statfs filesystem;

	if (rootfs_is_root(rootfs, target))
		return fail(EINVAL, "cannot mount on top of the root");
	if (!may_cover_proc &&
	    (fstatfs(target, &filesystem) < 0 || filesystem.f_type == PROC_SUPER_MAGIC))
		return fail(EINVAL, "cannot be mounted, as it is inside /proc");
	return tree_attach(tree, target);
}

/* Stops the mount that holds `directory` from passing what is mounted in it to the host. */
static int unshare_mount_of(int directory)
{
	autoclose int parent = -1;
	struct statx info;

	TRY(identify(directory, &info));
	if (info.stx_attributes & STATX_ATTR_MOUNT_ROOT)
		return tree_set_propagation(directory, MS_SLAVE);
	parent = openat(directory, "..", O_PATH | O_DIRECTORY | O_CLOEXEC);
	return parent < 0 ? fail_errno("find the root's mount") : unshare_mount_of(parent);
}

static int bind_root(struct rootfs *rootfs, bool host_is_shared)
{
	autoclose int directory = source_open(rootfs, SOURCE_OF_ROOT);

	TRY(directory);
	if (host_is_shared)
		TRY(unshare_mount_of(directory));
	TRY(rootfs->fd = tree_clone(directory, "", true));
	TRY(tree_attach(rootfs->fd, directory));
	if (host_is_shared)
		TRY(tree_set_propagation(rootfs->fd, MS_SLAVE | MS_REC));
	return identify(rootfs->fd, &rootfs->identity);
}

int rootfs_open(struct rootfs *rootfs, const struct launch *launch)
{
	const struct oci_linux *os = &launch->container->config->os;
	/* Only with a shared root do volumes stay the host's peers, for two-way propagation. */
	const bool shared = os->rootfs_propagation & MS_SHARED;
	const unsigned long wanted = os->rootfs_propagation & MS_PRIVATE ? MS_PRIVATE : MS_SLAVE;
	int result;

	*rootfs = (struct rootfs){ launch->container, &launch->container->arena, launch->channel,
		                   -1 };
	if (is_set(os->mount_label) && label_selinux_is_enabled())
		rootfs->label_parameter =
			arena_printf(rootfs->arena, "context=\"%s\"", os->mount_label);
	if (!shared && mount(nullptr, "/", nullptr, wanted | MS_REC, nullptr) < 0)
		return fail_errno("detach from the host's mounts");
	result = bind_root(rootfs, shared);
	return result < 0 ? fail_within(result, "root.path") : 0;
}

int rootfs_populate(struct rootfs *rootfs)
{
	const struct oci_config *config = rootfs->container->config;
	autoclose int cwd = -1;
	bool host_dev = false;

	FOREACH (entry, config->mounts) {
		const int result = mounts_apply(rootfs, entry);

		if (result < 0)
			return fail_within(result, "mounts[%td]: %s", entry - config->mounts.items,
			                   entry->destination);
		if (streq(entry->destination, "/dev"))
			host_dev = entry->flags & OCI_MOUNT_BIND;
	}
	if (!host_dev)
		TRY(devices_create(rootfs));
	/* Any other failure shows when the process tries to enter it. */
	cwd = beneath_open(rootfs->fd, config->process->cwd, O_PATH | O_DIRECTORY,
	                   BENEATH_MAKE_DIR);
	return 0;
}

/* With both at ".", the old root ends up on top of the new one, and needs no directory there. */
static int pivot(bool host_is_shared)
{
	autoclose int old_root = -1;

	if (host_is_shared && (old_root = open("/", O_PATH | O_DIRECTORY | O_CLOEXEC)) >= 0)
		TRY(tree_set_propagation(old_root, MS_SLAVE));
	if (syscall(SYS_pivot_root, ".", ".") < 0)
		return fail_errno("pivot_root (a root on a ramdisk needs --no-pivot)");
	/* Or the unmount would spread to the host. */
	if (host_is_shared)
		TRY(tree_set_propagation(old_root, MS_SLAVE | MS_REC));
	return umount2(".", MNT_DETACH) < 0 ? fail_errno("unmount the host's root") : 0;
}

static int move_and_chroot(void)
{
	static const char *const revealing[] = { "/proc", "/sys" };
	autoclose int old_root = open("/", O_PATH | O_DIRECTORY | O_CLOEXEC);

	TRY(tree_set_propagation(old_root, MS_SLAVE));
	/* While an unmasked one is in the namespace, a user namespace could mount its own. */
	FOREACH_IN_TABLE (path, revealing)
		if (mount(nullptr, *path, nullptr, MS_SLAVE | MS_REC, nullptr) == 0 &&
		    umount2(*path, MNT_DETACH) < 0 &&
		    mount("tmpfs", *path, "tmpfs", 0, nullptr) < 0)
			return fail_errno("hide the host's %s", *path);
	if (mount(".", "/", nullptr, MS_MOVE, nullptr) < 0 || chroot(".") < 0)
		return fail_errno("move the root into place");
	return 0;
}

int rootfs_enter(struct rootfs *rootfs, bool no_pivot)
{
	const struct oci_config *config = rootfs->container->config;
	const unsigned long propagation = config->os.rootfs_propagation;

	FOREACH (tree, rootfs->readonly_later)
		TRY(tree_make_readonly(*tree));
	if (config->root.readonly && tree_make_readonly(rootfs->fd) < 0)
		return fail_within(-EPERM, "root.readonly");
	TRY(masks_apply(rootfs));
	if (fchdir(rootfs->fd) < 0)
		return fail_errno("enter the root");
	TRY(no_pivot ? move_and_chroot() : pivot(propagation & MS_SHARED));
	if (propagation & (MS_SHARED | MS_UNBINDABLE))
		TRY(tree_set_propagation(rootfs->fd, propagation));
	return 0;
}
