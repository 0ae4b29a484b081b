#include "container/mounts.h"

#include <linux/magic.h>
#include <sys/mount.h>
#include <sys/xattr.h>

#include "base/beneath.h"
#include "container/sources.h"
#include "container/tree.h"

enum {
	/* Each holds a descriptor. Further ones are read-only at once, and take no mount points. */
	MAX_READONLY_LATER = 256
};

static bool type_is(const struct oci_mount *mount, const char *types)
{
	return !(mount->flags & OCI_MOUNT_BIND) && text_has_word(types, " ", mount->type);
}

static bool has_parameter(const struct oci_mount *mount, const char *prefix)
{
	FOREACH (parameter, mount->parameters)
		if (text_after(*parameter, prefix))
			return true;
	return false;
}

/* Masks and read-only paths name places in these, so a link must not move them elsewhere. */
static bool needs_real_path(const struct oci_mount *mount)
{
	return type_is(mount, "proc sysfs") || path_is_within(mount->destination, "/proc") ||
	       streq(mount->destination, "/sys");
}

static int open_target(const struct rootfs *rootfs, const struct oci_mount *mount, unsigned make)
{
	return beneath_open(rootfs->fd, mount->destination, O_PATH,
	                    make | (needs_real_path(mount) ? BENEATH_NO_SYMLINKS : 0U));
}

static int restrict_tree(const struct oci_mount *mount, int tree)
{
	TRY(tree_set_attributes(tree, mount->attributes, false));
	return tree_set_attributes(tree, mount->recursive_attributes, true);
}

static int set_propagation(const struct oci_mount *mount, int tree)
{
	FOREACH (propagation, mount->propagation)
		TRY(tree_set_propagation(tree, *propagation));
	return 0;
}

static int attach(const struct rootfs *rootfs, const struct oci_mount *mount, int tree, int target)
{
	const bool at_proc = streq(mount->destination, "/proc");

	if (at_proc && !fd_is_on(tree, PROC_SUPER_MAGIC))
		return fail(EINVAL, "only a proc file system can be mounted there");
	TRY(rootfs_attach(rootfs, tree, target,
	                  at_proc || oci_may_mount_in_proc(mount->destination)));
	return set_propagation(mount, tree);
}

int mounts_clone_source(const struct rootfs *rootfs, const struct oci_mount *mount)
{
	const bool shared = rootfs->container->config->os.rootfs_propagation & MS_SHARED;
	autoclose int tree = source_clone(rootfs, mount);

	TRY(tree);
	/* The runtime cloned this one in the host's namespace, where it has peers. */
	if ((mount->flags & OCI_MOUNT_IDMAP) && !shared)
		TRY(tree_set_propagation(tree, MS_SLAVE | MS_REC));
	TRY(restrict_tree(mount, tree));
	return fd_take(&tree);
}

static int apply_bind(const struct rootfs *rootfs, const struct oci_mount *mount)
{
	autoclose int tree = mounts_clone_source(rootfs, mount);
	autoclose int target = -1;
	struct stat source, place;

	TRY(tree);
	if (fstat(tree, &source) < 0)
		return fail_errno("examine %s", mount->source);
	TRY(target = open_target(rootfs, mount,
	                         S_ISDIR(source.st_mode) ? BENEATH_MAKE_DIR : BENEATH_MAKE_FILE));
	if (fstat(target, &place) == 0 && S_ISDIR(place.st_mode) != S_ISDIR(source.st_mode))
		return fail(ENOTDIR,
		            "cannot mount %s there: one is a directory and the other is not "
		            "a directory",
		            mount->source);
	return attach(rootfs, mount, tree, target);
}

static int apply_remount(const struct rootfs *rootfs, const struct oci_mount *mount)
{
	autoclose int target = open_target(rootfs, mount, 0);

	TRY(target);
	if (!(mount->flags & OCI_MOUNT_BIND) && mount->parameters.count > 0)
		TRY(tree_reconfigure(target, mount->parameters));
	TRY(restrict_tree(mount, target));
	return set_propagation(mount, target);
}

/* `existing` is the directory that the image has there, or negative. */
static string_list parameters_for(const struct rootfs *rootfs, const struct oci_mount *mount,
                                  int existing)
{
	string_list all = {};
	struct stat info;

	if (type_is(mount, "tmpfs") && !has_parameter(mount, "mode=") && existing >= 0 &&
	    fstat(existing, &info) == 0)
		*LIST_APPEND(rootfs->arena, all) =
			arena_printf(rootfs->arena, "mode=%o", info.st_mode & 07777);
	/* A device that is mounted read-only must not even have its journal replayed. */
	if ((mount->attributes.set & MOUNT_ATTR_RDONLY) &&
	    !type_is(mount, "tmpfs proc sysfs mqueue devpts"))
		*LIST_APPEND(rootfs->arena, all) = "ro";
	if (rootfs->label_parameter && !type_is(mount, "proc sysfs mqueue") &&
	    !has_parameter(mount, "context="))
		*LIST_APPEND(rootfs->arena, all) = rootfs->label_parameter;
	FOREACH (parameter, mount->parameters)
		*LIST_APPEND(rootfs->arena, all) = *parameter;
	return all;
}

/* An overlay's list of layers can be longer than fsconfig takes, and mount(2) takes a page. */
static int create_with_long_parameters(const struct oci_mount *entry, const char *source,
                                       string_list parameters, int target)
{
	autoarena struct arena arena = {};
	autoclose int scratch = tree_create("tmpfs", "tmpfs", (string_list){}, 0);
	const char *data = "";
	int tree;

	FOREACH (parameter, parameters) {
		data = arena_printf(&arena, "%s%s%s", data, *data ? "," : "", *parameter);
		if (strlen(data) >= (size_t)getpagesize())
			return fail(E2BIG, "the options are longer than %d bytes", getpagesize());
	}
	/* It is made in a private directory, where its name can be trusted, and then cloned. */
	TRY(scratch);
	TRY(tree_attach(scratch, target));
	if (fchdir(scratch) < 0 || mkdir("mount", 0700) < 0 ||
	    mount(source, "mount", entry->type, 0, data) < 0)
		return fail_errno("mount %s from %s", entry->type, source);
	TRY(tree = tree_clone(scratch, "mount", false));
	if (umount2(".", MNT_DETACH) < 0)
		return fail_errno("unmount a scratch directory");
	return tree;
}

/* An mqueue has one superblock for its namespace, so no mount option can label it. */
static int label_mqueue(const struct rootfs *rootfs, int tree)
{
	const char *label = rootfs->container->config->os.mount_label;
	autoclose int directory = openat(tree, ".", O_RDONLY | O_CLOEXEC);

	if (fsetxattr(directory, "security.selinux", label, strlen(label), 0) < 0)
		return fail_errno("linux.mountLabel");
	return 0;
}

static int apply_new(struct rootfs *rootfs, const struct oci_mount *mount)
{
	const char *source = is_set(mount->source) ? mount->source : mount->type;
	const uint64_t wanted = mount->attributes.set | mount->recursive_attributes.set;
	const bool may_wait =
		type_is(mount, "tmpfs") && rootfs->readonly_later.count < MAX_READONLY_LATER;
	const uint64_t later = may_wait ? wanted & MOUNT_ATTR_RDONLY : 0;
	autoclose int target = open_target(rootfs, mount, 0);
	const string_list parameters = parameters_for(rootfs, mount, target);
	autoclose int tree = -1;

	if (target == -ENOENT)
		target = open_target(rootfs, mount, BENEATH_MAKE_DIR);
	TRY(target);
	if (type_is(mount, "cgroup cgroup2"))
		return mounts_attach_cgroups(rootfs, mount, target);
	if (tree_can_create(source, parameters)) {
		TRY(tree = tree_create(mount->type, source, parameters, wanted & ~later));
	} else {
		TRY(tree = create_with_long_parameters(mount, source, parameters, target));
		TRY(restrict_tree(mount, tree));
	}
	if (rootfs->label_parameter && type_is(mount, "mqueue"))
		TRY(label_mqueue(rootfs, tree));
	TRY(attach(rootfs, mount, tree, target));
	/* Only now is the place known to be allowed. `target` still shows what is covered. */
	if (mount->flags & OCI_MOUNT_COPY_UP)
		TRY(mounts_copy_up(target, tree));
	if (later)
		*LIST_APPEND(rootfs->arena, rootfs->readonly_later) = fd_take(&tree);
	return 0;
}

int mounts_apply(struct rootfs *rootfs, const struct oci_mount *mount)
{
	if (mount->flags & OCI_MOUNT_REMOUNT)
		return apply_remount(rootfs, mount);
	return mount->flags & OCI_MOUNT_BIND ? apply_bind(rootfs, mount) : apply_new(rootfs, mount);
}
