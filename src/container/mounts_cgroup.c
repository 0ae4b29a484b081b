#include "container/mounts.h"

#include <sched.h>
#include <sys/mount.h>

#include "container/tree.h"

/* The restrictions reach every mount below, whatever the host has there. */
static int bind_restricted(const struct oci_mount *mount, const char *path)
{
	struct oci_mount_attributes attributes = { mount->attributes.set |
		                                   mount->recursive_attributes.set };
	autoclose int tree = tree_clone(AT_FDCWD, path, true);

	TRY(tree);
	attributes.set &= ~(uint64_t)(MOUNT_ATTR__ATIME | MOUNT_ATTR_NODIRATIME);
	TRY(tree_set_attributes(tree, attributes, true));
	if (mount->propagation.count > 0)
		TRY(tree_set_propagation(tree,
		                         mount->propagation.items[mount->propagation.count - 1]));
	return fd_take(&tree);
}

static int attach_unified(const struct rootfs *rootfs, const struct oci_mount *mount, int target)
{
	const struct container *container = rootfs->container;
	autoclose int tree = -1;

	/* Outside a cgroup namespace, a new mount would reset host options like nsdelegate. */
	if (oci_has_namespace(&container->config->os, CLONE_NEWCGROUP))
		tree = tree_create("cgroup2", "cgroup", (string_list){},
		                   mount->attributes.set | mount->recursive_attributes.set);
	else
		tree = bind_restricted(mount, CGROUP_ROOT);
	TRY(tree);
	return rootfs_attach(rootfs, tree, target, false);
}

static int add_hierarchy(const struct oci_mount *mount, int directory,
                         const struct hierarchy *hierarchy)
{
	const char *name = strrchr(hierarchy->mount, '/') + 1;
	autofree char *controllers = xasprintf("%s", name);
	autoclose int tree = -1;
	const char *alias;

	TRY(tree = bind_restricted(mount, hierarchy->path));
	/* By name, since nobody else can reach this tmpfs yet. */
	if (mkdirat(directory, name, 0755) < 0 ||
	    move_mount(tree, "", directory, name, MOVE_MOUNT_F_EMPTY_PATH) < 0)
		return fail_errno("mount %s", name);
	for (char *rest = controllers; strchr(name, ',') && (alias = strsep(&rest, ","));)
		if (symlinkat(name, directory, alias) < 0)
			return fail_errno("link %s to %s", alias, name);
	return 0;
}

/* As on the host, a tmpfs with a directory for each hierarchy; but each shows only our part. */
static int attach_hierarchies(const struct rootfs *rootfs, const struct oci_mount *mount,
                              int target)
{
	const uint64_t wanted = mount->attributes.set | mount->recursive_attributes.set;
	const char *parameters[] = { "mode=755", rootfs->label_parameter };
	autoclose int directory =
		tree_create("tmpfs", "tmpfs", (string_list){ parameters, parameters[1] ? 2 : 1 },
	                    wanted & ~(uint64_t)MOUNT_ATTR_RDONLY);

	TRY(directory);
	TRY(rootfs_attach(rootfs, directory, target, false));
	FOREACH (hierarchy, rootfs->container->record.cgroup.hierarchies)
		TRY(add_hierarchy(mount, directory, hierarchy));
	return wanted & MOUNT_ATTR_RDONLY ? tree_make_readonly(directory) : 0;
}

int mounts_attach_cgroups(struct rootfs *rootfs, const struct oci_mount *mount, int target)
{
	const struct hierarchy *v2 = cgroup_v2(&rootfs->container->record.cgroup);
	autoclose int tree = -1;

	if (cgroup_host_is_unified())
		return attach_unified(rootfs, mount, target);
	if (streq(mount->type, "cgroup"))
		return attach_hierarchies(rootfs, mount, target);
	if (!v2)
		return fail(ENOTSUP, "the host has no cgroup v2 hierarchy");
	TRY(tree = bind_restricted(mount, v2->path));
	return rootfs_attach(rootfs, tree, target, false);
}
