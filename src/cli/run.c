#include <sys/prctl.h>
#include <sys/wait.h>

#include "base/error.h"
#include "base/log.h"
#include "cli/create.h"
#include "cli/foreground.h"
#include "container/notify.h"

static int start_and_wait(struct container *container, struct foreground *foreground,
                          const struct process_handle *init)
{
	TRY(relay_begin(&foreground->relay, init->terminal));
	if (container->record.notify_socket)
		TRY(foreground->notify = notify_listen(container));
	TRY(enforce_start(container));
	return foreground_wait(foreground, container, init->pid);
}

/* The container's outcome is what counts, so trouble in deleting it comes second. */
static int destroy(struct container *container, int outcome)
{
	const struct saved_error cause = error_save();

	if (container_destroy(container) < 0)
		log_failure();
	while (waitpid(-1, nullptr, WNOHANG) > 0)
		continue;
	error_restore(&cause);
	return outcome;
}

static int run(const struct invocation *call)
{
	const struct create_flags *flags = call->flags;
	autocontainer struct container container = CONTAINER_INIT;
	autoforeground struct foreground foreground;
	struct create_options options;
	struct process_handle init;
	int result;

	foreground_init(&foreground);
	TRY(plan_from_flags(call, flags->detach, &container, &options));
	options.caller_starts = true;
	if (!flags->detach) {
		TRY(foreground_prepare(&foreground, container.config->process, &options.process));
		if (!flags->no_subreaper && prctl(PR_SET_CHILD_SUBREAPER, 1) < 0)
			return fail_errno("become a subreaper");
	}
	TRY(create_planned(call, &container, &options, &init));
	result = flags->detach ? start_detached(&container)
	                       : start_and_wait(&container, &foreground, &init);
	foreground_close(&foreground);
	if (result >= 0 && (flags->detach || flags->keep))
		return result;
	return destroy(&container, result);
}

static const struct flag run_flags[] = {
	CREATE_FLAGS,
	FLAG("detach", 'd', struct create_flags, detach, nullptr, "return once the program runs"),
	FLAG("keep", 0, struct create_flags, keep, nullptr,
	     "do not delete the container when it exits"),
	FLAG("no-subreaper", 0, struct create_flags, no_subreaper, nullptr,
	     "leave the container's orphans to the host's init"),
	{ nullptr },
};

const struct verb verb_run = {
	.name = "run",
	.operands = "ID",
	.summary = "Create and start a container, wait for it, and delete it",
	.min_operands = 1,
	.max_operands = 1,
	.flags = run_flags,
	.flags_size = sizeof(struct create_flags),
	.enters_container = true,
	.run = run,
};
