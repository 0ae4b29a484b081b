/* A container as state and list print it. */
#pragma once

#include "cli/verb.h"

/* Writes the members into the object that is open in `out`. */
void state_write(struct json_writer *out, const struct container *container,
                 const struct oci_state *state, const char *owner);
