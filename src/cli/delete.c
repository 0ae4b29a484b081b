#include "cli/verb.h"

struct delete_flags {
	bool force;
};

static int delete_container(const struct invocation *call)
{
	const struct delete_flags *flags = call->flags;

	return container_delete(call->root, call->operands.items[0], flags->force);
}

static const struct flag delete_flags[] = {
	FLAG("force", 'f', struct delete_flags, force, nullptr,
	     "kill it if it is running, and succeed if it does not exist"),
	{ nullptr },
};

const struct verb verb_delete = {
	.name = "delete",
	.operands = "ID",
	.summary = "Remove a container and all that it holds",
	.min_operands = 1,
	.max_operands = 1,
	.flags = delete_flags,
	.flags_size = sizeof(struct delete_flags),
	.run = delete_container,
};
