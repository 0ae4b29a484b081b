#include "vm/shares.h"

#include <linux/magic.h>
#include <sys/vfs.h>

#include "base/beneath.h"
#include "container/mounts.h"
#include "container/tree.h"
#include "vm/machine.h"

bool share_is_needed(const struct oci_mount *mount)
{
	static const char kernels_own[] =
		"proc sysfs tmpfs devpts mqueue cgroup cgroup2 devtmpfs ramfs hugetlbfs";

	return !(mount->flags & OCI_MOUNT_REMOUNT) &&
	       ((mount->flags & OCI_MOUNT_BIND) || !text_has_word(kernels_own, " ", mount->type));
}

const char *share_name(struct arena *arena, const struct oci_config *config,
                       const struct oci_mount *mount)
{
	return arena_printf(arena, "%td", mount - config->mounts.items);
}

static int share(int control, const struct oci_config *config, const struct oci_mount *mount,
                 int tree)
{
	autoarena struct arena arena = { 0 };
	struct statfs filesystem;
	struct stat info;

	TRY(tree);
	if (fstat(tree, &info) < 0 || fstatfs(tree, &filesystem) < 0)
		return fail_errno("examine %s", mount->source);
	/* Only the names would reach the guest, and not the driver or the listener behind them. */
	if (!S_ISDIR(info.st_mode) && !S_ISREG(info.st_mode))
		return fail(ENOTSUP, "a microVM cannot have the host's device, socket or FIFO %s",
		            mount->source);
	if (filesystem.f_type == PROC_SUPER_MAGIC || filesystem.f_type == SYSFS_MAGIC)
		return fail(ENOTSUP, "a microVM cannot have the host's %s", mount->source);
	return machine_share(control, share_name(&arena, config, mount), tree, VMM_CACHE_VOLUME);
}

static bool lies_in_any(const char *path, string_list directories)
{
	FOREACH (directory, directories)
		if (path_is_within(path, *directory))
			return true;
	return false;
}

bool share_is_masked(const struct oci_config *config, const struct oci_mount *mount)
{
	return lies_in_any(mount->destination, config->os.masked_paths);
}

/* A volume with no place on the host can have nothing mounted over it there. */
static int check_needs_no_cover(const struct oci_config *config, const struct oci_mount *mount)
{
	const string_list covers[] = { config->os.masked_paths, config->os.readonly_paths };

	FOREACH_IN_TABLE (paths, covers)
		FOREACH (path, *paths)
			if (path_is_within(*path, mount->destination))
				return fail(ENOTSUP,
				            "a microVM cannot protect %s, in a volume that is "
				            "inside a file system of its own",
				            *path);
	return 0;
}

/* `guests` are the mount points so far below which everything is the guest's. */
static int place(struct rootfs *rootfs, int control, const struct oci_mount *mount,
                 string_list *guests, bool *shared)
{
	autoclose int fd = -1;

	if (!lies_in_any(mount->destination, *guests)) {
		if (share_is_needed(mount) || (mount->flags & OCI_MOUNT_REMOUNT))
			return mounts_apply(rootfs, mount);
		/* The root may be read-only by the time the guest comes to mount there. */
		*LIST_APPEND(rootfs->arena, *guests) = mount->destination;
		return fd = beneath_open(rootfs->fd, mount->destination, O_PATH, BENEATH_MAKE_DIR);
	}
	if (!share_is_needed(mount) || share_is_masked(rootfs->container->config, mount))
		return 0;
	TRY(check_needs_no_cover(rootfs->container->config, mount));
	if (!(mount->flags & OCI_MOUNT_BIND))
		return fail(ENOTSUP, "a microVM cannot mount %s inside a file system of its own",
		            mount->type);
	*shared = true;
	fd = mounts_clone_source(rootfs, mount);
	return share(control, rootfs->container->config, mount, fd);
}

static int failed_at(int result, const struct oci_config *config, const struct oci_mount *mount)
{
	return fail_within(result, "mounts[%td]: %s", mount - config->mounts.items,
	                   mount->destination);
}

int shares_populate(struct rootfs *rootfs, int control, bool **shared)
{
	const struct oci_config *config = rootfs->container->config;
	string_list guests = { 0 };
	autoclose int cwd = -1;

	*shared = arena_alloc(rootfs->arena, config->mounts.count, sizeof(**shared));
	FOREACH (mount, config->mounts) {
		const int result = place(rootfs, control, mount, &guests,
		                         &(*shared)[mount - config->mounts.items]);

		if (result < 0)
			return failed_at(result, config, mount);
	}
	if (!lies_in_any(config->process->cwd, guests))
		cwd = beneath_open(rootfs->fd, config->process->cwd, O_PATH, BENEATH_MAKE_DIR);
	return 0;
}

/* A clone keeps its submounts and their flags after this namespace has ended. */
static int clone_at(int root, const char *path)
{
	autoclose int place = beneath_open(root, path, O_PATH, 0);

	return place < 0 ? place : tree_clone(place, "", true);
}

int shares_attach(const struct oci_config *config, int control, const bool *shared)
{
	autoclose int root = open("/", O_PATH | O_DIRECTORY | O_CLOEXEC);
	autoclose int whole = clone_at(root, "/");

	TRY(whole);
	TRY(machine_share(control, SHARE_OF_ROOT, whole, VMM_CACHE_IMAGE));
	FOREACH (mount, config->mounts) {
		autoclose int tree = -1;
		int result;

		if (!share_is_needed(mount) || share_is_masked(config, mount) ||
		    shared[mount - config->mounts.items])
			continue;
		tree = clone_at(root, mount->destination);
		result = share(control, config, mount, tree);
		if (result < 0)
			return failed_at(result, config, mount);
	}
	return 0;
}
