/* Shortens a seccomp program without changing its verdicts. */
#pragma once

#include "seccomp/filter.h"

struct syscall_range {
	uint32_t architecture, first, last;
};
typedef LIST(struct syscall_range) syscall_range_list;

/* The one change allowed: calls in `ranges` whose verdict is always `instead_of` get `action`. */
struct fallback {
	syscall_range_list ranges;
	uint32_t instead_of, action;
};

MUST_USE int filter_flatten(struct arena *arena, bpf_program program,
                            const struct fallback *fallback, bpf_program *out);
