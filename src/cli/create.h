/* What run shares with create and start. */
#pragma once

#include "cli/handover.h"
#include "policy/enforce.h"

struct create_flags {
	struct handover_flags handover;
	const char *bundle, *config;
	bool no_pivot, no_new_keyring, no_subreaper;
	bool detach, keep; /* only for run */
};

#define CREATE_FLAGS                                                                               \
	FLAG("bundle", 'b', struct create_flags, bundle, "DIR",                                    \
	     "the bundle; the default is the current directory"),                                  \
		FLAG("config", 'f', struct create_flags, config, "FILE",                           \
	             "read FILE in place of the bundle's config.json"),                            \
		HANDOVER_FLAGS(struct create_flags),                                               \
		FLAG("no-pivot", 0, struct create_flags, no_pivot, nullptr,                        \
	             "do without pivot_root, for a root on a ramdisk"),                            \
		FLAG("no-new-keyring", 0, struct create_flags, no_new_keyring, nullptr,            \
	             "share the caller's session keyring")

/* Turns the flags and the environment into options, and plans the container with them. */
[[nodiscard]] int plan_from_flags(const struct invocation *call, bool detached,
                                  struct container *container, struct create_options *options);

/* The policy that the program's name and --policy have chosen; the zero one if none. */
[[nodiscard]] int load_chosen_policy(const struct invocation *call, struct policy *out);

/* Creates it under that policy. */
[[nodiscard]] int create_planned(const struct invocation *call, struct container *container,
                                 const struct create_options *options, struct process_handle *out);

/* Starts a container that the caller will not stay with, and passes on its readiness. */
[[nodiscard]] int start_detached(struct container *container);
