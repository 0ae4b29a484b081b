/* The spec's `vm` object. */
#pragma once

#include "oci/schema.h"

struct oci_vm {
	struct oci_vm_kernel {
		const char *path;
	} kernel;
	struct oci_vm_hardware {
		uint32_t vcpus;
		uint64_t memory;
	} hardware;
};

extern const struct schema oci_vm_schema;
