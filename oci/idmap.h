/* The uid and gid mappings of a user namespace or an idmapped mount. */
#pragma once

#include "oci/schema.h"

struct oci_id_range {
	uint32_t container_id, host_id, size;
};
typedef LIST(struct oci_id_range) oci_id_map;

struct oci_id_maps {
	oci_id_map uids, gids;
};

extern const struct schema oci_id_map_schema;

/* Whether the map covers `id`. If so, and `host_id` is not nullptr, that is set. */
bool oci_id_to_host(oci_id_map map, uint32_t id, uint32_t *host_id);
