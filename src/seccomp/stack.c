/* Wherever the first program would let a call happen, it jumps to a copy of the second. */
#include "seccomp/filter.h"

#include <linux/seccomp.h>

#include "base/error.h"

static bool returns(const struct sock_filter *instruction, uint32_t value)
{
	return instruction->code == (BPF_RET | BPF_K) && instruction->k == value;
}

/* A tracer or a listener may let the call go on, so these count too. */
static bool may_permit(const struct sock_filter *instruction)
{
	const uint32_t action = instruction->k & SECCOMP_RET_ACTION_FULL;

	return returns(instruction, instruction->k) &&
	       (action == SECCOMP_RET_ALLOW || action == SECCOMP_RET_LOG ||
	        action == SECCOMP_RET_TRACE || action == SECCOMP_RET_USER_NOTIF);
}

/* The copy gives the first program's `verdict` where the second has nothing against the call. */
static void append_copy(struct arena *arena, bpf_program *out, bpf_program second, uint32_t verdict)
{
	FOREACH (instruction, second) {
		struct sock_filter copy = *instruction;

		if (verdict != SECCOMP_RET_ALLOW &&
		    (returns(&copy, SECCOMP_RET_ALLOW) || returns(&copy, SECCOMP_RET_LOG)))
			copy.k = verdict;
		*LIST_APPEND(arena, *out) = copy;
	}
}

int filter_stack(struct arena *arena, bpf_program *program, bpf_program second)
{
	bpf_program out = { arena_list(arena, program->count, sizeof(*out.items)), program->count };

	memcpy(out.items, program->items, out.count * sizeof(*out.items));
	for (size_t i = 0; i < program->count && out.count <= BPF_MAXINSNS; i++) {
		const uint32_t verdict = out.items[i].k;

		if (!may_permit(&out.items[i]))
			continue;
		for (size_t same = i; same < program->count; same++)
			if (returns(&out.items[same], verdict))
				out.items[same] = (struct sock_filter)BPF_STMT(
					BPF_JMP | BPF_JA, (uint32_t)(out.count - same - 1));
		append_copy(arena, &out, second, verdict);
	}
	if (out.count > BPF_MAXINSNS)
		return fail(E2BIG,
		            "the two seccomp profiles together need more than %d instructions",
		            BPF_MAXINSNS);
	*program = out;
	return 0;
}
