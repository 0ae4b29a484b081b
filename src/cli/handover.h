/* The flags that create, run and exec share: where a new process's descriptors and pid go. */
#pragma once

#include "cli/verb.h"

struct handover_flags {
	const char *console_socket, *pidfd_socket, *pid_file, *preserve_fds;
};

/* Rows for a structure whose member `handover` is the above. */
#define HANDOVER_FLAGS(type)                                                                       \
	FLAG("console-socket", 0, type, handover.console_socket, "PATH",                           \
	     "send the terminal's master side to this socket"),                                    \
		FLAG("pidfd-socket", 0, type, handover.pidfd_socket, "PATH",                       \
	             "send a pidfd of the process to this socket"),                                \
		FLAG("pid-file", 0, type, handover.pid_file, "FILE",                               \
	             "write the process's id here"),                                               \
		FLAG("preserve-fds", 0, type, handover.preserve_fds, "N",                          \
	             "pass N more descriptors, from 3 up")

/* `activated_fds` are passed as well, ahead of the preserved ones. */
[[nodiscard]] int handover_options(const struct handover_flags *flags, unsigned activated_fds,
                                   struct process_options *out);

/* A terminal needs someone to hold it: the caller in the foreground, or else a console socket. */
[[nodiscard]] int handover_check_terminal(const struct process_options *options, bool terminal,
                                          bool detached);
