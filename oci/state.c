#include "oci/state.h"

const char *oci_status_name(enum oci_status status)
{
	static const char *const names[] = {
		[OCI_CREATING] = "creating", [OCI_CREATED] = "created", [OCI_RUNNING] = "running",
		[OCI_PAUSED] = "paused",     [OCI_STOPPED] = "stopped",
	};

	return names[status];
}

void oci_state_write(struct json_writer *out, const struct oci_state *state)
{
	json_put_string(out, "ociVersion", state->version);
	json_put_string(out, "id", state->id);
	json_put_signed(out, "pid", state->pid);
	json_put_string(out, "status", oci_status_name(state->status));
	json_put_string(out, "bundle", state->bundle);
	if (state->annotations.count == 0)
		return;
	json_open_object(out, "annotations");
	FOREACH (annotation, state->annotations)
		json_put_string(out, annotation->key, annotation->value);
	json_close(out);
}
