/* Staying with a process until it exits: relaying its streams, and passing signals on to it. */
#pragma once

#include "container/relay.h"

struct foreground {
	struct relay relay;
	int signals;
	int notify; /* the container's NOTIFY_SOCKET, or -1 */
};

/* From here on signals are held, to be passed on once there is a process. */
[[nodiscard]] int foreground_prepare(struct foreground *foreground, struct oci_process *process,
                                     struct process_options *options);

/* Returns the exit status of `pid`, as a shell would report it. */
[[nodiscard]] int foreground_wait(struct foreground *foreground, const struct container *container,
                                  pid_t pid);

void foreground_init(struct foreground *foreground);
void foreground_close(struct foreground *foreground);
#define autoforeground [[gnu::cleanup(foreground_close)]]
