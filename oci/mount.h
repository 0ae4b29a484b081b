/* An entry of `mounts`, with its options sorted into what the kernel's mount API takes. */
#pragma once

#include "oci/idmap.h"

/* MOUNT_ATTR_* bits. What is in neither mask stays as it is. */
struct oci_mount_attributes {
	uint64_t set, clear;
};

enum oci_mount_flags {
	OCI_MOUNT_BIND = 1 << 0,
	OCI_MOUNT_BIND_RECURSIVE = 1 << 1,
	OCI_MOUNT_REMOUNT = 1 << 2,
	OCI_MOUNT_COPY_UP = 1 << 3,
	OCI_MOUNT_IDMAP = 1 << 4,
	OCI_MOUNT_IDMAP_RECURSIVE = 1 << 5,
	OCI_MOUNT_REAL_SOURCE = 1 << 6, /* no option sets it: a link in the source is refused */
};

struct oci_mount {
	const char *destination; /* absolute and clean */
	const char *type;        /* never nullptr */
	const char *source;
	string_list options;
	struct oci_id_maps maps;

	unsigned flags;
	struct oci_mount_attributes attributes, recursive_attributes;
	LIST(unsigned long) propagation; /* MS_* changes, in order */
	string_list parameters;          /* for the file system: "KEY" or "KEY=VALUE" */
};

extern const struct schema oci_mount_schema;
extern const struct name oci_propagation_names[];

/* The name of known option `index`, or nullptr after the last. */
const char *oci_mount_option_name(size_t index);

/* The MOUNT_ATTR_* bit that an option such as "nosuid" sets, or 0. */
uint64_t oci_mount_attribute(const char *name);

/* For mounts that the runtime adds: read-only, nosuid, nodev and noexec. */
struct oci_mount oci_mount_locked_bind(const char *source, const char *destination);

void oci_mount_make_read_only(struct arena *arena, struct oci_mount *mount);

/* Whether a mount may cover this clean path below /proc: lxcfs and the like replace a few. */
bool oci_may_mount_in_proc(const char *path);
