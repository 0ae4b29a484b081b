/* The spec's `linux` object. */
#pragma once

#include "oci/idmap.h"
#include "oci/resources.h"
#include "oci/seccomp.h"

struct oci_namespace {
	int64_t type;     /* a CLONE_NEW* flag */
	const char *path; /* to join, or nullptr for a new one */
};

struct oci_device {
	const char *path; /* absolute and clean */
	int64_t type;     /* S_IFCHR, S_IFBLK or S_IFIFO */
	uint32_t major, minor, uid, gid;
	struct maybe_unsigned mode;
};

struct oci_net_device {
	const char *host_name, *name;
};

struct oci_time_offset {
	int64_t seconds;
	uint32_t nanoseconds;
};

struct oci_time_offsets {
	struct oci_time_offset monotonic, boottime;
};

struct oci_intel_rdt {
	const char *clos_id, *l3_cache_schema, *memory_bandwidth_schema;
	string_list schemata;
	bool enable_monitoring;
};

enum {
	OCI_MAX_NUMA_NODES = 1024
};

struct oci_memory_policy {
	int64_t mode, flags;
	const char *nodes;
	unsigned long node_mask[OCI_MAX_NUMA_NODES / (8 * sizeof(long))];
};

struct oci_personality {
	int64_t domain;
	string_list flags;
};

struct oci_linux {
	LIST(struct oci_namespace) namespaces;
	unsigned new_namespaces, joined_namespaces; /* CLONE_NEW* flags */
	struct oci_id_maps maps;
	const struct oci_time_offsets *time_offsets;
	pair_list sysctl; /* each key is a path below /proc, as in "sys/net/core/somaxconn" */

	const char *cgroups_path;
	struct oci_resources resources;
	const struct oci_intel_rdt *intel_rdt;

	LIST(struct oci_device) devices;
	LIST(struct oci_net_device) net_devices;
	const char *rootfs_propagation_name, *mount_label;
	unsigned long rootfs_propagation; /* MS_* flags, or 0 */
	string_list masked_paths, readonly_paths;

	const struct oci_seccomp *seccomp;
	const struct oci_memory_policy *memory_policy;
	const struct oci_personality *personality;
};

extern const struct schema oci_linux_schema;
extern const struct name oci_namespace_names[], oci_memory_policy_modes[],
	oci_memory_policy_flags[];

/* Whether the container has its own or a joined namespace of this type. */
static inline bool oci_has_namespace(const struct oci_linux *spec, unsigned type)
{
	return (spec->new_namespaces | spec->joined_namespaces) & type;
}

/* The config's entry for this type, or nullptr. */
static inline struct oci_namespace *oci_namespace_of(const struct oci_linux *spec, unsigned type)
{
	FOREACH (each, spec->namespaces)
		if (each->type == type)
			return each;
	return nullptr;
}

/* The type of namespace that holds a sysctl, or 0 for one of the whole host. */
unsigned oci_sysctl_namespace(const char *path);
