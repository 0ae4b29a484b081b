#include "oci/vm.h"

#include "base/error.h"

static int refuse(struct arena *, void *, const struct json *source)
{
	if ((source->type == JSON_ARRAY || source->type == JSON_OBJECT) && source->count == 0)
		return 0;
	return fail(ENOTSUP,
	            "is not supported: the VMM, its devices and the guest's init are built in");
}

static const struct schema unsupported = { SCHEMA_IGNORED, .finish = refuse };

static int finish_kernel(struct arena *, void *value, const struct json *)
{
	const char *path = ((const struct oci_vm_kernel *)value)->path;

	return path && path[0] != '/' ? fail(EINVAL, "path: \"%s\" is not absolute", path) : 0;
}

static const struct field kernel_fields[] = {
	OPTIONAL("path", struct oci_vm_kernel, path),
	{ "parameters", 0, &unsupported },
	{ "initrd", 0, &unsupported },
	{ nullptr },
};
static const struct schema kernel = OBJECT_OF(struct oci_vm_kernel, kernel_fields, finish_kernel);

static const struct field hardware_fields[] = {
	OPTIONAL("vcpus", struct oci_vm_hardware, vcpus),
	OPTIONAL("memory", struct oci_vm_hardware, memory),
	{ "deviceTree", 0, &unsupported },
	{ "dtdevs", 0, &unsupported },
	{ "iomems", 0, &unsupported },
	{ "irqs", 0, &unsupported },
	{ nullptr },
};
static const struct schema hardware = OBJECT_OF(struct oci_vm_hardware, hardware_fields, nullptr);

static const struct field vm_fields[] = {
	OPTIONAL_AS("kernel", struct oci_vm, kernel, &kernel),
	OPTIONAL_AS("hwConfig", struct oci_vm, hardware, &hardware),
	{ "hypervisor", 0, &unsupported },
	{ "image", 0, &unsupported },
	{ nullptr },
};
const struct schema oci_vm_schema = OBJECT_OF(struct oci_vm, vm_fields, nullptr);
