/* A container's status is never stored: it is read off its process, its cgroup and its socket. */
#pragma once

#include "container/container.h"

/* Puts in the record what tells the caller's child `pid` from any later process with that pid. */
MUST_USE int status_identify_init(struct container *container, pid_t pid);

/* Opens container->pidfd. Returns whether init is still alive. */
MUST_USE int status_find_init(struct container *container);

/* Locks the container and returns its enum oci_status, which then holds but for an exit. */
MUST_USE int status_lock(struct container *container);

/* The state to give a hook, at a point where the caller knows the status. */
struct oci_state status_as(const struct container *container, enum oci_status status, pid_t pid);
