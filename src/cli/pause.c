/* pause and resume. */
#include "cli/verb.h"
#include "vm/vm.h"

static int set_paused(const struct invocation *call, bool paused)
{
	autocontainer struct container container = CONTAINER_INIT;

	TRY(open_named(call, &container));
	return (container_is_vm(&container) ? vm_set_paused : container_set_paused)(&container,
	                                                                            paused);
}

static int pause_container(const struct invocation *call)
{
	return set_paused(call, true);
}

static int resume_container(const struct invocation *call)
{
	return set_paused(call, false);
}

const struct verb verb_pause = {
	.name = "pause",
	.operands = "ID",
	.summary = "Freeze every process of a container",
	.min_operands = 1,
	.max_operands = 1,
	.run = pause_container,
};

const struct verb verb_resume = {
	.name = "resume",
	.operands = "ID",
	.summary = "Let a paused container run again",
	.min_operands = 1,
	.max_operands = 1,
	.run = resume_container,
};
