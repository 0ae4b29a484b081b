/* The files that say how names resolve: the engine's for the gateway, and one for a guest. */
#pragma once

#include "container/container.h"

#define GUEST_RESOLV_CONF "resolv.conf" /* in the container's directory */

struct resolver_files {
	const char *resolv_conf, *hosts; /* on the host */
};

/*
 * Finds the sources of the config's mounts, or else the host's own files. It makes those mounts
 * read-only, or a sandbox could choose the name server of its next start.
 */
struct resolver_files resolver_find(struct container *container, struct oci_config *config);

/* A guest's loopback is its own, so it is told to ask the gateway. The search list is kept. */
[[nodiscard]] int resolver_write_for_guest(struct container *container,
                                           const struct resolver_files *files);
