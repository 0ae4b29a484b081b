/* Giving a user namespace its ids, from outside. */
#pragma once

#include "oci/idmap.h"

/* Writes the maps of process `pid`. An ordinary user's subordinate ids go through newuidmap. */
[[nodiscard]] int userns_write_maps(int proc, pid_t pid, const struct oci_id_maps *maps);

/* Returns a descriptor for the user namespace of process `pid`. */
[[nodiscard]] int userns_open(int proc, pid_t pid);

/* Returns a descriptor for a new user namespace with these maps and no process. */
[[nodiscard]] int userns_create(int proc, const struct oci_id_maps *maps);
