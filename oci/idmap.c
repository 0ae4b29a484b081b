#include "oci/idmap.h"

#include "base/error.h"

static int finish_range(struct arena *, void *value, const struct json *)
{
	const struct oci_id_range *range = value;

	if (range->size == 0 || range->size > UINT32_MAX - range->container_id ||
	    range->size > UINT32_MAX - range->host_id)
		return fail(EINVAL, "size: the range is empty or runs past the last id");
	return 0;
}

static const struct field range_fields[] = {
	REQUIRED("containerID", struct oci_id_range, container_id),
	REQUIRED("hostID", struct oci_id_range, host_id),
	REQUIRED("size", struct oci_id_range, size),
	{ nullptr },
};
static const struct schema id_range = OBJECT_OF(struct oci_id_range, range_fields, finish_range);
const struct schema oci_id_map_schema = { SCHEMA_LIST, .element = &id_range };

bool oci_id_to_host(oci_id_map map, uint32_t id, uint32_t *host_id)
{
	FOREACH (range, map) {
		if (id < range->container_id || id - range->container_id >= range->size)
			continue;
		if (host_id)
			*host_id = range->host_id + (id - range->container_id);
		return true;
	}
	return false;
}
