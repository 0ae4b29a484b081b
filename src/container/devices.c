#include "container/devices.h"

#include <sys/mount.h>
#include <sys/sysmacros.h>

#include "base/beneath.h"
#include "container/tree.h"

/* clang-format off */
#define STANDARD(name, major, minor) { "/dev/" name, S_IFCHR, major, minor, .mode = { 0666 } }
/* clang-format on */

static const struct oci_device standard_devices[] = {
	STANDARD("null", 1, 3),   STANDARD("zero", 1, 5),    STANDARD("full", 1, 7),
	STANDARD("random", 1, 8), STANDARD("urandom", 1, 9), STANDARD("tty", 5, 0),
};
static const struct oci_device *const null_device = standard_devices;

static const struct pair links[] = {
	{ "fd", "/proc/self/fd" },       { "stdin", "/proc/self/fd/0" },
	{ "stdout", "/proc/self/fd/1" }, { "stderr", "/proc/self/fd/2" },
	{ "core", "/proc/kcore" },       { "ptmx", "pts/ptmx" },
};

static bool is_device(int fd, const struct oci_device *device)
{
	struct stat info;

	return fstat(fd, &info) == 0 && (info.st_mode & S_IFMT) == device->type &&
	       (device->type == S_IFIFO || info.st_rdev == makedev(device->major, device->minor));
}

bool device_is_null(int fd)
{
	return is_device(fd, null_device);
}

/* A read-only mount still lets data through, but keeps the node's owner and mode safe. */
static int clone_from_host(const struct oci_device *device)
{
	autoclose int tree = tree_clone(AT_FDCWD, device->path, false);

	TRY(tree);
	if (!is_device(tree, device))
		return fail(ENODEV, "the host's %s is not device %u:%u", device->path,
		            device->major, device->minor);
	TRY(tree_make_readonly(tree));
	/* As a peer of the host's /dev, it would pass on whatever is mounted over it. */
	TRY(tree_set_propagation(tree, MS_PRIVATE));
	return fd_take(&tree);
}

int devices_clone_null(void)
{
	return clone_from_host(null_device);
}

static int cover(const struct rootfs *rootfs, int directory, const char *name, int tree)
{
	autoclose int target =
		beneath_open(directory, name, O_PATH, BENEATH_MAKE_FILE | BENEATH_NO_SYMLINKS);

	TRY(target);
	return rootfs_attach(rootfs, tree, target, false);
}

static int create_in(const struct rootfs *rootfs, int directory, const char *name,
                     const struct oci_device *device)
{
	const bool made =
		mknodat(directory, name, (mode_t)device->type | (mode_t)device->mode.value,
	                makedev(device->major, device->minor)) == 0;
	autoclose int node = -1, tree = -1;

	if (!made && errno != EEXIST && errno != EPERM)
		return fail_errno("create the node");
	if (made && device->uid == 0 && device->gid == 0)
		return 0;
	node = beneath_open(directory, name, O_PATH, BENEATH_NO_SYMLINKS);
	if (node >= 0 && is_device(node, device)) {
		if (made && fchownat(node, "", device->uid, device->gid, AT_EMPTY_PATH) < 0)
			return fail_errno("set the owner");
		return 0;
	}
	/* A user namespace cannot make nodes, and an image may have something else by that name. */
	TRY(tree = clone_from_host(device));
	return cover(rootfs, directory, name, tree);
}

static int create(const struct rootfs *rootfs, int dev, const struct oci_device *device)
{
	const char *name = text_after(device->path, "/dev/");
	autoclose int parent = -1;
	int result = 0;

	if (!name || strchr(name, '/'))
		result = dev = parent = beneath_make_parent(rootfs->fd, device->path, &name);
	if (result >= 0)
		result = create_in(rootfs, dev, name, device);
	return result < 0 ? fail_within(result, "device %s", device->path) : 0;
}

static bool is_configured(const struct oci_linux *os, const char *path)
{
	FOREACH (device, os->devices)
		if (streq(device->path, path))
			return true;
	return false;
}

int devices_create(const struct rootfs *rootfs)
{
	const struct oci_linux *os = &rootfs->container->config->os;
	autoclose int dev =
		beneath_open(rootfs->fd, "/dev", O_PATH | O_DIRECTORY, BENEATH_MAKE_DIR);

	TRY(dev);
	/* The host's multiplexer would not belong to the container's devpts. */
	FOREACH (device, os->devices)
		if (!streq(device->path, "/dev/ptmx"))
			TRY(create(rootfs, dev, device));
	FOREACH_IN_TABLE (device, standard_devices)
		if (!is_configured(os, device->path))
			TRY(create(rootfs, dev, device));
	FOREACH_IN_TABLE (link, links)
		if (symlinkat(link->value, dev, link->key) < 0 && errno != EEXIST)
			return fail_errno("create the link /dev/%s", link->key);
	return 0;
}

int devices_bind_console(const struct rootfs *rootfs)
{
	autoclose int dev = beneath_open(rootfs->fd, "/dev", O_PATH | O_DIRECTORY, 0);
	autoclose int tree = -1;
	int result = dev;

	if (result >= 0)
		result = tree = tree_clone(STDIN_FILENO, "", false);
	if (result >= 0)
		result = cover(rootfs, dev, "console", tree);
	return result < 0 ? fail_within(result, "/dev/console") : 0;
}
