/* Building a container's root file system, in its first process and its own mount namespace. */
#pragma once

#include <sys/stat.h>

#include "container/launch.h"

struct rootfs {
	const struct container *container;
	struct arena *arena;
	int channel;
	int fd; /* the root's mount, beneath which every path is resolved */
	struct statx identity;
	const char *label_parameter; /* for SELinux, or nullptr */
	LIST(int) readonly_later;    /* mounts that must first take mount points and devices */
};

/* Cuts the namespace off from the host's, and gives the root a mount of its own. */
[[nodiscard]] int rootfs_open(struct rootfs *rootfs, const struct launch *launch);

/* Makes the config's mounts and the devices. */
[[nodiscard]] int rootfs_populate(struct rootfs *rootfs);

/* Applies what is read-only or masked, and leaves the host's files behind for good. */
[[nodiscard]] int rootfs_enter(struct rootfs *rootfs, bool no_pivot);

/* Whether the descriptor is the root itself, which a link in the image can make any path. */
bool rootfs_is_root(const struct rootfs *rootfs, int fd);

/* Attaches a tree, unless `target` is the root, or is in a procfs and `may_cover_proc` is unset. */
[[nodiscard]] int rootfs_attach(const struct rootfs *rootfs, int tree, int target,
                                bool may_cover_proc);
