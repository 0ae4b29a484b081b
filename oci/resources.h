/* The spec's `linux.resources` object, which is also the file that `update` takes. */
#pragma once

#include "oci/schema.h"

enum oci_device_access {
	OCI_DEVICE_MKNOD = 1 << 0,
	OCI_DEVICE_READ = 1 << 1,
	OCI_DEVICE_WRITE = 1 << 2,
	OCI_DEVICE_ANY_ACCESS = 7,
};

struct oci_device_rule {
	bool allow;
	const char *type;                 /* "a", "b" or "c" */
	struct maybe_signed major, minor; /* a value of -1 means any */
	const char *access_letters;
	unsigned access;
};

/* Engines write 0 for "not set" in the plain numbers here, and -1 for "no limit". */
struct oci_memory {
	int64_t limit, reservation, swap, kernel, kernel_tcp;
	struct maybe_unsigned swappiness, use_hierarchy;
	bool disable_oom_killer, check_before_update;
};

struct oci_cpu {
	uint64_t shares, period, realtime_period;
	int64_t quota, realtime_runtime;
	struct maybe_unsigned burst;
	struct maybe_signed idle;
	const char *cpus, *mems;
};

struct oci_io_device {
	uint32_t major, minor;
	uint16_t weight, leaf_weight;
	uint64_t rate;
};
typedef LIST(struct oci_io_device) oci_io_device_list;

struct oci_block_io {
	uint16_t weight, leaf_weight;
	oci_io_device_list weights, read_bps, write_bps, read_iops, write_iops;
};

struct oci_hugepage_limit {
	const char *page_size;
	uint64_t limit;
};

struct oci_interface_priority {
	const char *name;
	uint32_t priority;
};

struct oci_network {
	uint32_t class_id;
	LIST(struct oci_interface_priority) priorities;
};

struct oci_rdma {
	const char *device;
	struct oci_rdma_limits {
		struct maybe_unsigned handles, objects;
	} limits;
};

struct oci_resources {
	LIST(struct oci_device_rule) devices;
	struct oci_memory memory;
	struct oci_cpu cpu;
	struct oci_pids {
		struct maybe_signed limit;
	} pids;
	struct oci_block_io block_io;
	LIST(struct oci_hugepage_limit) hugepages;
	struct oci_network network;
	LIST(struct oci_rdma) rdma;
	pair_list unified;
};

extern const struct schema oci_resources_schema;

/* The checks that parsing makes, for resources that flags have set. */
[[nodiscard]] int oci_resources_check(const struct oci_resources *resources);
