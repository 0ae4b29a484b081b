#include "bpf.h"

#include "check.h"

void bpf_check(bpf_program program)
{
	CHECK(program.count > 0 && program.count <= BPF_MAXINSNS);
	CHECK(program.items[program.count - 1].code == (BPF_RET | BPF_K));
	for (size_t at = 0; at < program.count; at++) {
		const struct sock_filter *step = &program.items[at];
		const size_t left = program.count - at - 1;

		if (step->code == (BPF_JMP | BPF_JA))
			CHECK(step->k < left);
		else if (BPF_CLASS(step->code) == BPF_JMP)
			CHECK(step->jt < left && step->jf < left);
	}
}

struct outcome bpf_run(bpf_program program, const struct seccomp_data *call)
{
	struct outcome outcome = {};
	uint32_t a = 0;

	for (size_t at = 0;; at++) {
		const struct sock_filter *step = &program.items[at];

		CHECK(at < program.count);
		switch (step->code) {
		case BPF_LD | BPF_W | BPF_ABS:
			CHECK(step->k % sizeof(a) == 0 && step->k < sizeof(*call));
			memcpy(&a, (const char *)call + step->k, sizeof(a));
			outcome.read_arguments |= step->k >= offsetof(struct seccomp_data, args);
			break;
		case BPF_ALU | BPF_AND | BPF_K:
			a &= step->k;
			break;
		case BPF_JMP | BPF_JA:
			at += step->k;
			break;
		case BPF_JMP | BPF_JEQ | BPF_K:
			at += a == step->k ? step->jt : step->jf;
			break;
		case BPF_JMP | BPF_JGT | BPF_K:
			at += a > step->k ? step->jt : step->jf;
			break;
		case BPF_JMP | BPF_JGE | BPF_K:
			at += a >= step->k ? step->jt : step->jf;
			break;
		default:
			CHECK_THAT(step->code == (BPF_RET | BPF_K), "opcode %#x", step->code);
			outcome.verdict = step->k;
			return outcome;
		}
	}
}
