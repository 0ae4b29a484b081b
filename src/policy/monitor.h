/* The runtime's side of gateway/control.h. */
#pragma once

#include "gateway/control.h"
#include "policy/resolver.h"

/*
 * Starts the monitor as the container's sibling, once the policy is stored. Returns the socket for
 * monitor_tell(). `trust` is negative, and `files` empty, where they do not apply.
 */
[[nodiscard]] int monitor_spawn(struct container *container, const struct create_options *options,
                                int trust, const struct resolver_files *files);

[[nodiscard]] int monitor_tell(int socket, enum monitor_message message, int fd);

bool container_has_monitor(const struct container *container);

/* Returns once the monitor is ready for the workload to run, or with its reason why not. */
[[nodiscard]] int monitor_await_ready(const struct container *container);
