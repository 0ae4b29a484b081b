#include "vm/shares.h"

#include <inttypes.h>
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

/*
 * Sockets, locks and mappings work between containers only if the guest sees one file, so in a pod
 * every view of a source has the same name, whether it is read-only or not.
 */
static const char *name_for(const struct shares *shares, const struct oci_mount *mount,
                            const struct statx *tree)
{
	if (!mount || !shares->in_pod || (mount->flags & OCI_MOUNT_IDMAP) ||
	    !(mount->flags & OCI_MOUNT_BIND))
		return arena_printf(shares->arena, "%" PRIu64, (uint64_t)tree->stx_mnt_id);
	return arena_printf(shares->arena, "%x:%x-%" PRIx64 "-%x-%" PRIx64, tree->stx_dev_major,
	                    tree->stx_dev_minor, (uint64_t)tree->stx_ino, mount->flags,
	                    mount->recursive_attributes.set);
}

/* `mount` is nullptr for the root. */
static int share(struct shares *shares, const struct oci_mount *mount, int tree)
{
	struct share *made =
		mount ? &shares->volumes[mount - shares->config->mounts.items] : &shares->root;
	const char *source = mount ? mount->source : shares->config->root.path;
	struct statfs filesystem;
	struct statx info;

	TRY(tree);
	if (statx(tree, "", AT_EMPTY_PATH, STATX_TYPE | STATX_INO | STATX_MNT_ID, &info) < 0 ||
	    fstatfs(tree, &filesystem) < 0)
		return fail_errno("examine %s", source);
	/* Only the names would reach the guest, and not the driver or the listener behind them. */
	if (!S_ISDIR(info.stx_mode) && !S_ISREG(info.stx_mode))
		return fail(ENOTSUP, "a microVM cannot have the host's device, socket or FIFO %s",
		            source);
	if (filesystem.f_type == PROC_SUPER_MAGIC || filesystem.f_type == SYSFS_MAGIC)
		return fail(ENOTSUP, "a microVM cannot have the host's %s", source);
	*made = (struct share){ name_for(shares, mount, &info), (unsigned long)filesystem.f_flags };
	return machine_share(shares->control, made->name, tree,
	                     mount ? VMM_CACHE_VOLUME : VMM_CACHE_IMAGE);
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

/* What is mounted over it in the container's root is then not the host's to enforce. */
static int share_source(struct shares *shares, struct rootfs *rootfs, const struct oci_mount *mount)
{
	const struct oci_linux *os = &shares->config->os;
	const string_list covers[] = { os->masked_paths, os->readonly_paths };
	autoclose int tree = -1;

	FOREACH_IN_TABLE (paths, covers)
		FOREACH (path, *paths)
			if (path_is_within(*path, mount->destination))
				return fail(
					ENOTSUP,
					"a microVM cannot protect %s, in a volume that is a pod's "
					"or is inside a file system of its own",
					*path);
	tree = mounts_clone_source(rootfs, mount);
	return share(shares, mount, tree);
}

/* `guests` are the mount points so far below which everything is the guest's. */
static int place(struct shares *shares, struct rootfs *rootfs, const struct oci_mount *mount,
                 string_list *guests)
{
	const bool wanted = share_is_needed(mount) && !share_is_masked(shares->config, mount);
	const bool is_bind = mount->flags & OCI_MOUNT_BIND;
	autoclose int fd = -1;

	if (lies_in_any(mount->destination, *guests)) {
		if (wanted && !is_bind)
			return fail(ENOTSUP,
			            "a microVM cannot mount %s inside a file system of its own",
			            mount->type);
		return wanted ? share_source(shares, rootfs, mount) : 0;
	}
	if (share_is_needed(mount) || (mount->flags & OCI_MOUNT_REMOUNT)) {
		TRY(mounts_apply(rootfs, mount));
		/* The pod's other containers must not see what this one mounts inside it. */
		return wanted && is_bind && shares->in_pod ? share_source(shares, rootfs, mount)
		                                           : 0;
	}
	/* The root may be read-only by the time the guest comes to mount there. */
	*LIST_APPEND(rootfs->arena, *guests) = mount->destination;
	return fd = beneath_open(rootfs->fd, mount->destination, O_PATH, BENEATH_MAKE_DIR);
}

static int failed_at(int result, const struct oci_config *config, const struct oci_mount *mount)
{
	return fail_within(result, "mounts[%td]: %s", mount - config->mounts.items,
	                   mount->destination);
}

int shares_populate(struct shares *shares, struct rootfs *rootfs)
{
	const struct oci_config *config = shares->config;
	string_list guests = {};
	autoclose int cwd = -1;

	shares->volumes =
		arena_alloc(shares->arena, config->mounts.count, sizeof(*shares->volumes));
	FOREACH (mount, config->mounts) {
		const int result = place(shares, rootfs, mount, &guests);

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

int shares_attach(struct shares *shares)
{
	const struct oci_config *config = shares->config;
	autoclose int root = open("/", O_PATH | O_DIRECTORY | O_CLOEXEC);
	autoclose int whole = clone_at(root, "/");

	TRY(share(shares, nullptr, whole));
	FOREACH (mount, config->mounts) {
		autoclose int tree = -1;
		int result;

		if (!share_is_needed(mount) || share_is_masked(config, mount) ||
		    shares->volumes[mount - config->mounts.items].name)
			continue;
		tree = clone_at(root, mount->destination);
		result = share(shares, mount, tree);
		if (result < 0)
			return failed_at(result, config, mount);
	}
	return 0;
}
