#include "container/windows.h"

#include <sys/mount.h>

#include "base/beneath.h"

const char *path_resolve(struct arena *arena, const char *path)
{
	autofree char *real = realpath(path, nullptr);
	const char *parent;

	if (real || streq(path, "/"))
		return arena_printf(arena, "%s", real ? real : path);
	parent = path_resolve(arena, path_parent(arena, path));
	return path_clean(arena, arena_printf(arena, "%s%s", parent, strrchr(path, '/')));
}

static struct window window_of(struct container *container, const struct oci_mount *mount)
{
	const bool is_read_only = mount->attributes.set & MOUNT_ATTR_RDONLY;

	return (struct window){
		path_resolve(&container->arena, container_path_in_bundle(container, mount->source)),
		mount->destination,
		.later = mount + 1,
		.top_is_read_only = is_read_only,
		.all_is_read_only = (mount->recursive_attributes.set & MOUNT_ATTR_RDONLY) ||
		                    (is_read_only && !(mount->flags & OCI_MOUNT_BIND_RECURSIVE)),
	};
}

window_list windows_of(struct container *container)
{
	const struct oci_config *config = container->config;
	window_list windows = {};

	*LIST_APPEND(&container->arena, windows) =
		(struct window){ container->record.rootfs, "/", config->mounts.items,
		                 config->root.readonly };
	FOREACH (mount, config->mounts)
		if ((mount->flags & OCI_MOUNT_BIND) && mount->source)
			*LIST_APPEND(&container->arena, windows) = window_of(container, mount);
	return windows;
}

bool window_is_read_only(struct arena *arena, const struct window *window, const char *path)
{
	return window->all_is_read_only ||
	       (window->top_is_read_only &&
	        path_mount_id(arena, path) == path_mount_id(arena, window->source));
}
