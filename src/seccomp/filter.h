/* A seccomp profile as a program for the kernel. */
#pragma once

#include <linux/filter.h>

#include "oci/seccomp.h"

typedef LIST(struct sock_filter) bpf_program;

/* Compiles a profile with libseccomp, which takes some 2 ms for an engine's default. */
[[nodiscard]] int filter_compile(struct arena *arena, const struct oci_seccomp *profile,
                                 bpf_program *out);

/* The same through a cache in the directory `root`, which only its owner can have written. */
[[nodiscard]] int filter_compile_cached(struct arena *arena, int root,
                                        const struct oci_seccomp *profile, bpf_program *out);

/*
 * Makes `program` refuse what `second` refuses too. Loading the two in turn would need the first to
 * allow seccomp(), and a guest to be sent both.
 */
[[nodiscard]] int filter_stack(struct arena *arena, bpf_program *program, bpf_program second);

/* Whether the running kernel knows a SECCOMP_FILTER_FLAG_*. */
bool filter_flag_is_supported(unsigned long flag);

/* Confines the caller. `*listener` is the notification descriptor, or -1 if there is none. */
[[nodiscard]] int filter_load(const struct oci_seccomp *profile, bpf_program program,
                              int *listener);
