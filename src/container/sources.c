#include "container/sources.h"

#include "base/beneath.h"
#include "container/tree.h"
#include "container/userns.h"

static const char *source_path(struct arena *arena, const struct container *container, int index)
{
	const char *path = index == SOURCE_OF_ROOT ? container->record.rootfs
	                                           : container->config->mounts.items[index].source;

	return path[0] == '/' ? path : arena_printf(arena, "%s/%s", container->record.bundle, path);
}

static int ask_runtime(const struct rootfs *rootfs, int index)
{
	autoclose int own_root = open("/", O_PATH | O_DIRECTORY | O_CLOEXEC);
	automessage struct message answer = { .fd = -1 };

	TRY(channel_send(rootfs->channel, STEP_NEED_SOURCE, index, own_root));
	TRY(channel_await_go(rootfs->channel, &answer));
	return answer.fd < 0 ? fail(EPROTO, "the runtime sent no source") : fd_take(&answer.fd);
}

int source_open(const struct rootfs *rootfs, int index)
{
	const char *path = source_path(rootfs->arena, rootfs->container, index);
	const int fd = open(path, O_PATH | O_CLOEXEC);

	if (fd < 0 && errno == EACCES)
		return ask_runtime(rootfs, index);
	return fd < 0 ? fail_errno("open %s", path) : fd;
}

/* Whoever can write a directory on the way may have swapped it since the path was checked. */
static int open_real_source(const struct oci_mount *mount)
{
	autoclose int root = open("/", O_PATH | O_DIRECTORY | O_CLOEXEC);

	return beneath_open(root, mount->source, O_PATH, BENEATH_NO_SYMLINKS);
}

int source_clone(const struct rootfs *rootfs, const struct oci_mount *mount)
{
	const int index = (int)(mount - rootfs->container->config->mounts.items);
	autoclose int source = -1;

	if (mount->flags & OCI_MOUNT_IDMAP)
		return ask_runtime(rootfs, index);
	TRY(source = mount->flags & OCI_MOUNT_REAL_SOURCE ? open_real_source(mount)
	                                                  : source_open(rootfs, index));
	return tree_clone(source, "", mount->flags & OCI_MOUNT_BIND_RECURSIVE);
}

static int clone_idmapped(const struct container *container, pid_t pid,
                          const struct oci_mount *mount, const char *path)
{
	autoclose int tree = tree_clone(AT_FDCWD, path, mount->flags & OCI_MOUNT_BIND_RECURSIVE);
	autoclose int ids = -1;

	TRY(tree);
	TRY(ids = mount->maps.uids.count > 0 ? userns_create(container->proc, &mount->maps)
	                                     : userns_open(container->proc, pid));
	TRY(tree_set_idmap(tree, ids, mount->flags & OCI_MOUNT_IDMAP_RECURSIVE));
	return fd_take(&tree);
}

int source_serve(struct container *container, int channel, pid_t pid, const struct message *request)
{
	const struct oci_config *config = container->config;
	const int index = request->value;
	const struct oci_mount *mount = nullptr;
	autoclose int source = -1;
	const char *path;

	if (index >= 0 && (size_t)index < config->mounts.count)
		mount = &config->mounts.items[index];
	if (request->fd < 0 || (index != SOURCE_OF_ROOT && !(mount && is_set(mount->source))))
		return fail(EPROTO, "the container's process asked for no known source");
	path = source_path(&container->arena, container, index);
	/* In the process's own view, where the host's restrictions on the mount are locked. */
	source = mount && (mount->flags & OCI_MOUNT_IDMAP)
	                 ? clone_idmapped(container, pid, mount, path)
	                 : beneath_open(request->fd, path, O_PATH, 0);
	if (source < 0)
		return mount ? fail_within(source, "mounts[%d]: %s", index, mount->destination)
		             : fail_within(source, "root.path");
	return channel_send(channel, STEP_GO, 0, source);
}
