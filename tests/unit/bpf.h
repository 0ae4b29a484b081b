/* An interpreter for the part of classic BPF that libseccomp writes. */
#pragma once

#include <linux/seccomp.h>

#include "seccomp/filter.h"

struct outcome {
	uint32_t verdict;
	bool read_arguments;
};

/* Ends the test if the kernel would refuse the program's length, a jump or its last instruction. */
void bpf_check(bpf_program program);

struct outcome bpf_run(bpf_program program, const struct seccomp_data *call);
