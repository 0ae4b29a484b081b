/* The steps that a container's first process and every later one share, in the child. */
#pragma once

#include "container/launch.h"

/* What only works with the runtime's own privileges, before any user namespace is entered. */
[[nodiscard]] int workload_prepare_outside(const struct launch *launch);

/* Keeps the process's memory and descriptors from whoever can see it in /proc. */
[[nodiscard]] int workload_hide(void);

/* Takes the container's standard streams, and a session with no terminal. */
[[nodiscard]] int workload_take_stdio(const struct launch *launch);

/* Closes every descriptor but the program's own, the channel and `kept`. */
[[nodiscard]] int workload_close_fds(const struct launch *launch, const int kept[static 2]);

/*
 * Inside the container's root, with the host's descriptors closed: becomes the configured process
 * in all but its program, and tells the runtime. Returns when that has recorded it.
 */
[[nodiscard]] int workload_get_ready(struct launch *launch);

/* Ends what launch->keeps_admin has asked for. */
[[nodiscard]] int workload_give_up_admin(const struct launch *launch);

/* Applies the seccomp filter in a child that is about to run other code. `launch` is one. */
[[nodiscard]] int workload_confine_child(const void *launch);

[[nodiscard]] int workload_set_rlimits(const struct launch *launch);

/* Returns only on failure. */
[[nodiscard]] int workload_execute(const struct launch *launch);
