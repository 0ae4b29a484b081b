/* A container's status is never stored: it is read off its process, its cgroup and its socket. */
#pragma once

#include "container/container.h"

/* Notes what tells the caller's child `pid` from any later process. Returns a pidfd. */
[[nodiscard]] int status_identify(struct container *container, pid_t pid, struct identity *out);

/* Returns whether that process is still alive, and then its pidfd in `out`. */
[[nodiscard]] int status_find(struct container *container, const struct identity *wanted, int *out);

/* The same two for init, with the record and container->pidfd. */
[[nodiscard]] int status_identify_init(struct container *container, pid_t pid);
[[nodiscard]] int status_find_init(struct container *container);

/* For a process that has been killed. */
[[nodiscard]] int status_await_exit(int pidfd, pid_t pid);

/* Whether it is created, even if it is paused too. */
bool status_awaits_start(struct container *container);

/* Locks the container and returns its enum oci_status, which then holds but for an exit. */
[[nodiscard]] int status_lock(struct container *container);

/* The state to give a hook, at a point where the caller knows the status. */
struct oci_state status_as(const struct container *container, enum oci_status status, pid_t pid);
