#include "cli/handover.h"

#include "base/error.h"
#include "cli/flags.h"

static const char *unless_empty(const char *text)
{
	return is_set(text) ? text : nullptr;
}

int handover_options(const struct handover_flags *flags, unsigned activated_fds,
                     struct process_options *out)
{
	uint64_t preserved = 0;

	TRY(flag_unsigned("preserve-fds", flags->preserve_fds, 1 << 20, &preserved));
	*out = (struct process_options){
		.console_socket = unless_empty(flags->console_socket),
		.pidfd_socket = unless_empty(flags->pidfd_socket),
		.pid_file = unless_empty(flags->pid_file),
		.stdio = { -1, -1, -1 },
		.extra_fds = activated_fds + (unsigned)preserved,
	};
	/* One that is closed or close-on-exec is not the caller's: it could be one of ours. */
	for (int fd = 3; fd < 3 + (int)out->extra_fds; fd++)
		if (fcntl(fd, F_GETFD) != 0)
			return fail(EBADF, "%s: descriptor %d is not open",
			            fd < 3 + (int)activated_fds ? "LISTEN_FDS" : "--preserve-fds",
			            fd);
	return 0;
}

int handover_check_terminal(const struct process_options *options, bool terminal, bool detached)
{
	if (terminal && detached && !options->console_socket)
		return fail(EINVAL, "process.terminal: a detached process needs --console-socket");
	if (options->console_socket && !(terminal && detached))
		return fail(EINVAL,
		            "--console-socket: is only for a detached process with a terminal");
	return 0;
}
