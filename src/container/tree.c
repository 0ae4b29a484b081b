#include "container/tree.h"

#include <sys/mount.h>

#include "base/error.h"

enum {
	MAX_VALUE = 255
};

int tree_clone(int dir, const char *path, bool recursive)
{
	const int tree = open_tree(dir, path,
	                           OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | AT_EMPTY_PATH |
	                                   (recursive ? AT_RECURSIVE : 0U));

	return tree < 0 ? fail_errno("bind%s%s", *path ? " " : "", path) : tree;
}

bool tree_can_create(const char *source, string_list parameters)
{
	FOREACH (parameter, parameters)
		if (strlen(*parameter) > MAX_VALUE)
			return false;
	return strlen(source) <= MAX_VALUE;
}

static int set_parameter(int context, const char *parameter)
{
	autofree char *key = xasprintf("%s", parameter);
	char *value = key;

	strsep(&value, "=");
	/* Quotes only keep a value in one piece within a list of options. */
	if (value && value[0] == '"' && strlen(value) > 1 && value[strlen(value) - 1] == '"') {
		value[strlen(value) - 1] = '\0';
		value++;
	}
	if (fsconfig(context, value ? FSCONFIG_SET_STRING : FSCONFIG_SET_FLAG, key, value, 0) < 0)
		return fail_errno("option \"%s\"", parameter);
	return 0;
}

int tree_create(const char *type, const char *source, string_list parameters, uint64_t attributes)
{
	autoclose int context = fsopen(type, FSOPEN_CLOEXEC);
	int tree;

	if (context < 0)
		return errno == ENODEV ? fail(ENODEV, "the kernel has no file system \"%s\"", type)
		                       : fail_errno("open file system %s", type);
	if (fsconfig(context, FSCONFIG_SET_STRING, "source", source, 0) < 0)
		return fail_errno("source \"%s\"", source);
	FOREACH (parameter, parameters)
		TRY(set_parameter(context, *parameter));
	if (fsconfig(context, FSCONFIG_CMD_CREATE, nullptr, nullptr, 0) < 0 ||
	    (tree = fsmount(context, FSMOUNT_CLOEXEC, (unsigned)attributes)) < 0)
		return fail_errno("mount %s from %s", type, source);
	return tree;
}

int tree_reconfigure(int mount, string_list parameters)
{
	autoclose int context = fspick(mount, "", FSPICK_CLOEXEC | FSPICK_EMPTY_PATH);

	if (context < 0)
		return fail_errno("remount");
	FOREACH (parameter, parameters)
		TRY(set_parameter(context, *parameter));
	if (fsconfig(context, FSCONFIG_CMD_RECONFIGURE, nullptr, nullptr, 0) < 0)
		return fail_errno("remount");
	return 0;
}

static int change(int tree, struct mount_attr attributes, bool recursive, const char *what)
{
	if (mount_setattr(tree, "", AT_EMPTY_PATH | (recursive ? AT_RECURSIVE : 0U), &attributes,
	                  sizeof(attributes)) < 0)
		return fail_errno("set the mount's %s", what);
	return 0;
}

int tree_set_attributes(int tree, struct oci_mount_attributes attributes, bool recursive)
{
	if ((attributes.set | attributes.clear) == 0)
		return 0;
	return change(
		tree,
		(struct mount_attr){ .attr_set = attributes.set, .attr_clr = attributes.clear },
		recursive, "flags");
}

int tree_make_readonly(int tree)
{
	return tree_set_attributes(tree, (struct oci_mount_attributes){ MOUNT_ATTR_RDONLY }, false);
}

int tree_set_propagation(int tree, unsigned long propagation)
{
	return change(tree,
	              (struct mount_attr){ .propagation = propagation & ~(unsigned long)MS_REC },
	              propagation & MS_REC, "propagation");
}

int tree_set_idmap(int tree, int user_namespace, bool recursive)
{
	return change(tree,
	              (struct mount_attr){ .attr_set = MOUNT_ATTR_IDMAP,
	                                   .userns_fd = (unsigned)user_namespace },
	              recursive, "id mapping");
}

int tree_attach(int tree, int target)
{
	if (move_mount(tree, "", target, "", MOVE_MOUNT_F_EMPTY_PATH | MOVE_MOUNT_T_EMPTY_PATH) < 0)
		return fail_errno("attach the mount");
	return 0;
}
