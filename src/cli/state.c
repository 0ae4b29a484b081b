#include "cli/state.h"

#include <stdio.h>

void state_write(struct json_writer *out, const struct container *container,
                 const struct oci_state *state, const char *owner)
{
	oci_state_write(out, state);
	json_put_string(out, "rootfs", container->record.rootfs);
	json_put_string(out, "created", container->record.created);
	json_put_string(out, "owner", owner);
}

static int print_state(const struct invocation *call)
{
	autocontainer struct container container = CONTAINER_INIT;
	autojson struct json_writer *out = json_writer_new(JSON_INDENTED);
	struct oci_state state;

	TRY(open_named(call, &container));
	TRY(container_state(&container, &state));
	state_write(out, &container, &state, "");
	(void)fputs(json_writer_finish(out), stdout);
	return 0;
}

const struct verb verb_state = {
	.name = "state",
	.operands = "ID",
	.summary = "Print a container's state as JSON",
	.min_operands = 1,
	.max_operands = 1,
	.run = print_state,
};
