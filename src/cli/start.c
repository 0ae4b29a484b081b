#include "cli/create.h"
#include "container/notify.h"

int start_detached(struct container *container)
{
	autoclose int notify = -1;

	if (container->record.notify_socket)
		TRY(notify = notify_listen(container));
	TRY(enforce_start(container));
	return notify < 0 ? 0 : notify_await(container, notify);
}

static int start(const struct invocation *call)
{
	autocontainer struct container container = CONTAINER_INIT;

	TRY(open_named(call, &container));
	return start_detached(&container);
}

const struct verb verb_start = {
	.name = "start",
	.operands = "ID",
	.summary = "Run the program of a created container",
	.min_operands = 1,
	.max_operands = 1,
	.run = start,
};
