/*
 * A container whose programs run somewhere else, in a virtual machine. Engines still need a pid in
 * its cgroup and namespaces, to wait on and to signal. So each process is made as usual, and then
 * stays as a stand-in instead of executing the program. These are the steps that differ.
 */
#pragma once

#include "container/rootfs.h"

struct stand_in {
	/* In the runtime, once the container has a directory and before the process exists. */
	int (*open_channels)(struct stand_in *self, struct container *container);
	/* In the runtime, once the cgroups have their limits; nullptr for an exec. */
	int (*start_machine)(struct stand_in *self, struct container *container, pid_t pid);

	/* In the process. This one replaces rootfs_populate(); nullptr for an exec. */
	int (*populate)(struct stand_in *self, struct rootfs *rootfs);
	/* Inside the root, and still privileged. It fails if the program could not be run. */
	int (*prepare)(struct stand_in *self, const struct launch *launch);
	/* In place of execve: it closes the channel on success, and then never returns. */
	int (*run)(struct stand_in *self, struct launch *launch);

	int fds[5]; /* the host's descriptors that it keeps; negative where unused */
};
