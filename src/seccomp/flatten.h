/* Shortens a seccomp program without changing its verdicts. */
#pragma once

#include "seccomp/filter.h"

struct syscall_range {
	uint32_t architecture, first, last;
};
typedef LIST(struct syscall_range) syscall_range_list;

struct syscall {
	uint32_t architecture, number;
};
typedef LIST(struct syscall) syscall_list;

/*
 * The only changes, both for calls that the program leaves to its default: those in `allowed` go
 * through, and the others in `ranges` whose verdict is always `instead_of` get `action`.
 */
struct fallback {
	syscall_list allowed; /* ascending for each architecture */
	syscall_range_list ranges;
	uint32_t instead_of, action;
};

[[nodiscard]] int filter_flatten(struct arena *arena, bpf_program program,
                                 const struct fallback *fallback, bpf_program *out);
