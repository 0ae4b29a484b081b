/*
 * systemd's readiness protocol, for a runtime that runs as a service. The container gets a socket
 * of its own, and all that is passed on from it is that the service is ready.
 */
#pragma once

#include "container/container.h"

/* Adds the socket's directory and variable to the config. */
[[nodiscard]] int notify_plan(struct container *container, struct oci_config *config);

/* Returns the socket, to be read from the moment the container starts. */
[[nodiscard]] int notify_listen(const struct container *container);

/* Reads a message. Returns whether it said READY, which was then passed on with `main_pid`. */
[[nodiscard]] int notify_relay(const struct container *container, int socket, pid_t main_pid);

/* Relays until the container is ready or has exited. */
[[nodiscard]] int notify_await(const struct container *container, int socket);
