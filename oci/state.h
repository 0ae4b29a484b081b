/* The spec's description of a container, as hooks and `state` see it. */
#pragma once

#include "base/json_writer.h"
#include "oci/schema.h"

enum oci_status {
	OCI_CREATING,
	OCI_CREATED,
	OCI_RUNNING,
	OCI_PAUSED,
	OCI_STOPPED
};

struct oci_state {
	const char *version, *id, *bundle;
	enum oci_status status;
	pid_t pid; /* 0 if there is no process */
	pair_list annotations;
};

const char *oci_status_name(enum oci_status status);

/* Writes the members into the object that is open in `out`. */
void oci_state_write(struct json_writer *out, const struct oci_state *state);
