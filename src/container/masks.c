#include "container/masks.h"

#include <sys/mount.h>

#include "base/beneath.h"
#include "container/devices.h"
#include "container/tree.h"

/* The first mask of each kind. Cloning it is cheaper than making another. */
struct covers {
	int directory, file;
};

static int make_readonly(const struct rootfs *rootfs, int target, struct covers *)
{
	autoclose int tree = -1;

	if (rootfs_is_root(rootfs, target))
		return tree_make_readonly(rootfs->fd);
	TRY(tree = tree_clone(target, "", true));
	TRY(tree_make_readonly(tree));
	return tree_attach(tree, target);
}

static int create_empty_directory(const struct rootfs *rootfs)
{
	const char *parameters[] = { "ro", rootfs->label_parameter };

	return tree_create("tmpfs", "tmpfs", (string_list){ parameters, parameters[1] ? 2 : 1 },
	                   MOUNT_ATTR_RDONLY);
}

static int mask(const struct rootfs *rootfs, int target, struct covers *covers)
{
	autoclose int tree = -1;
	struct stat info;
	int *first;

	if (fstat(target, &info) < 0)
		return fail_errno("examine");
	first = S_ISDIR(info.st_mode) ? &covers->directory : &covers->file;
	if (*first >= 0)
		tree = tree_clone(*first, "", false);
	else
		tree = S_ISDIR(info.st_mode) ? create_empty_directory(rootfs)
		                             : devices_clone_null();
	TRY(tree);
	TRY(rootfs_attach(rootfs, tree, target, true));
	if (*first < 0)
		*first = fd_take(&tree);
	return 0;
}

static int apply_to_each(const struct rootfs *rootfs, const char *field, string_list paths,
                         int (*apply)(const struct rootfs *, int, struct covers *),
                         struct covers *covers)
{
	FOREACH (path, paths) {
		autoclose int target = beneath_open(rootfs->fd, *path, O_PATH, 0);
		int result = target;

		if (target == -ENOENT || target == -ENOTDIR)
			continue;
		if (target >= 0)
			result = apply(rootfs, target, covers);
		if (result < 0)
			return fail_within(result, "linux.%s: %s", field, *path);
	}
	return 0;
}

int masks_apply(const struct rootfs *rootfs)
{
	const struct oci_linux *os = &rootfs->container->config->os;
	struct covers covers = { -1, -1 };
	int result =
		apply_to_each(rootfs, "readonlyPaths", os->readonly_paths, make_readonly, &covers);

	if (result == 0)
		result = apply_to_each(rootfs, "maskedPaths", os->masked_paths, mask, &covers);
	fd_close(&covers.directory);
	fd_close(&covers.file);
	return result;
}
