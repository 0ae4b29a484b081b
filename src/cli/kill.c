#include <signal.h>
#include <strings.h>

#include "base/error.h"
#include "cli/verb.h"
#include "vm/vm.h"

struct kill_flags {
	bool all;
};

/* Real-time signals are named as shells do, RTMIN+n or RTMAX-n. */
static int parse_real_time(const char *name)
{
	const bool from_min = strncasecmp(name, "RTMIN", 5) == 0;
	uint64_t offset = 0;

	if ((!from_min && strncasecmp(name, "RTMAX", 5) != 0) ||
	    (name[5] && (name[5] != (from_min ? '+' : '-') ||
	                 parse_unsigned(name + 6, (uint64_t)(SIGRTMAX - SIGRTMIN), &offset) < 0)))
		return -1;
	return from_min ? SIGRTMIN + (int)offset : SIGRTMAX - (int)offset;
}

static int parse_signal(const char *text)
{
	const char *name = strncasecmp(text, "SIG", 3) == 0 ? text + 3 : text;
	const int real_time = parse_real_time(name);
	uint64_t number;

	if (parse_unsigned(text, NSIG - 1, &number) == 0)
		return (int)number;
	if (strcasecmp(name, "IO") == 0) /* which the C library calls POLL */
		return SIGIO;
	for (int signal = 1; signal < NSIG; signal++)
		if (sigabbrev_np(signal) && strcasecmp(sigabbrev_np(signal), name) == 0)
			return signal;
	return real_time > 0 ? real_time : fail(EINVAL, "unknown signal \"%s\"", text);
}

static int send_signal(const struct invocation *call)
{
	const struct kill_flags *flags = call->flags;
	const int signal =
		call->operands.count > 1 ? parse_signal(call->operands.items[1]) : SIGTERM;
	autocontainer struct container container = CONTAINER_INIT;

	TRY(signal);
	TRY(open_named(call, &container));
	return (container_is_vm(&container) ? vm_kill : container_kill)(&container, signal,
	                                                                flags->all);
}

static const struct flag kill_flags[] = {
	FLAG("all", 'a', struct kill_flags, all, nullptr, "signal every process in the container"),
	{ nullptr },
};

const struct verb verb_kill = {
	.name = "kill",
	.operands = "ID [SIGNAL]",
	.summary = "Send a signal, by default SIGTERM, to a container's first process",
	.min_operands = 1,
	.max_operands = 2,
	.flags = kill_flags,
	.flags_size = sizeof(struct kill_flags),
	.run = send_signal,
};
