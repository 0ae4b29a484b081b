/* One entry of the config's `mounts`. */
#pragma once

#include "container/rootfs.h"

[[nodiscard]] int mounts_apply(struct rootfs *rootfs, const struct oci_mount *mount);

/* Returns the tree that a bind mount would attach, with its restrictions. */
[[nodiscard]] int mounts_clone_source(const struct rootfs *rootfs, const struct oci_mount *mount);

/* For the type "cgroup", which stands for whatever shows the container its own cgroups. */
[[nodiscard]] int mounts_attach_cgroups(struct rootfs *rootfs, const struct oci_mount *mount,
                                        int target);

/* Copies what is in the directory `from` into the directory `to`, for tmpcopyup. */
[[nodiscard]] int mounts_copy_up(int from, int to);
