/* Joining and making a container's namespaces, and what is set in them. */
#pragma once

#include "oci/config.h"

enum {
	NAMESPACE_TYPES = 8
};

/* The namespaces that a config names by path, held open. */
struct joined_namespaces {
	struct joined_namespace {
		int fd;
		unsigned type;
		const char *path;
	} items[NAMESPACE_TYPES];
	size_t count;
	unsigned types;
};

/*
 * In the runtime. A namespace that the runtime is already in is left out, and a config that would
 * change such a one, the host's, is refused unless the container `owns_host`.
 */
[[nodiscard]] int namespaces_open(const struct oci_config *config, bool owns_host,
                                  struct joined_namespaces *out);
void namespaces_close(struct joined_namespaces *joined);

/* Those of `types` in which process `pid` differs from the caller. */
[[nodiscard]] int namespaces_differing(pid_t pid, unsigned types);

/* The rest are for the child. */
[[nodiscard]] int namespaces_join(const struct joined_namespaces *joined, unsigned types);
[[nodiscard]] int namespaces_unshare(unsigned types);
[[nodiscard]] int namespaces_create_time(int proc, const struct oci_time_offsets *offsets);
[[nodiscard]] int namespaces_raise_loopback(void);

/* Sets the host name, the domain name and the sysctls. */
[[nodiscard]] int namespaces_configure(int proc, const struct oci_config *config);

/* Repeats the network's sysctls in an inner namespace, but not those of interfaces it lacks. */
[[nodiscard]] int namespaces_configure_inner(int proc, const struct oci_config *config);
