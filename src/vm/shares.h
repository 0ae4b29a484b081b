/*
 * The host's files that a guest sees. The stand-in builds the root as for any container, so the
 * host's kernel enforces what is read-only or masked, and then gives the VMM a clone of the root
 * and of each volume. /proc, /sys, /dev and every tmpfs are the guest's own.
 */
#pragma once

#include "container/rootfs.h"

struct shares {
	struct arena *arena;
	const struct oci_config *config;
	int control; /* they last as long as this connection to the VMM */
	bool in_pod;
	struct share {
		const char *name;    /* nullptr until it is made */
		unsigned long flags; /* ST_*, of the host's mount */
	} root, *volumes;            /* one for each mount */
};

/* Whether a mask hides the whole mount, so that the guest is not even told of it. */
bool share_is_masked(const struct oci_config *config, const struct oci_mount *mount);

/* Whether the guest gets this mount from the host, rather than making it. */
bool share_is_needed(const struct oci_mount *mount);

/* In place of rootfs_populate(). It already shares the volumes that must come from their source. */
[[nodiscard]] int shares_populate(struct shares *shares, struct rootfs *rootfs);

/* Inside the root: shares it, and the other volumes. */
[[nodiscard]] int shares_attach(struct shares *shares);
