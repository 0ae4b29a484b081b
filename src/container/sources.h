/*
 * The host's files that a container mounts. Its first process opens them itself, unless that takes
 * privileges that it gave up on entering a user namespace: then it asks the runtime.
 */
#pragma once

#include "container/rootfs.h"

enum {
	SOURCE_OF_ROOT = -1 /* in place of a mount's index */
};

/* Returns an O_PATH descriptor in the caller's mount namespace. */
[[nodiscard]] int source_open(const struct rootfs *rootfs, int index);

/* Returns the tree for a bind mount, idmapped if it asks for that. */
[[nodiscard]] int source_clone(const struct rootfs *rootfs, const struct oci_mount *mount);

/* In the runtime: answers STEP_NEED_SOURCE from process `pid`. */
[[nodiscard]] int source_serve(struct container *container, int channel, pid_t pid,
                               const struct message *request);
