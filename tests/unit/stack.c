/* Two stacked programs permit a call only if each does, and otherwise say what the stricter says.
 */
#include <seccomp.h>

#include "bpf.h"
#include "check.h"

enum {
	ROUNDS = 100,
	NUMBERS = 96
};

static bpf_program random_program(struct arena *arena)
{
	static const int64_t actions[] = { SCMP_ACT_ALLOW, SCMP_ACT_LOG, SCMP_ACT_TRACE(7),
		                           SCMP_ACT_ERRNO(EPERM), SCMP_ACT_KILL_PROCESS };
	static const char *names[] = { "read", "write", "close", "ioctl", "mmap", "lseek" };
	struct oci_seccomp profile = { .default_action = RANDOM_OF(actions) };
	bpf_program program;

	FOREACH_IN_TABLE (name, names) {
		struct oci_syscall_rule rule = { { name, 1 }, RANDOM_OF(actions) };

		if (random_below(2))
			*LIST_APPEND(arena, rule.args) =
				(struct oci_syscall_argument){ .value = 1, .op = SCMP_CMP_EQ };
		*LIST_APPEND(arena, profile.rules) = rule;
	}
	CHECK(filter_compile(arena, &profile, &program) == 0);
	return program;
}

static uint32_t expected(uint32_t first, uint32_t second)
{
	if (first == SCMP_ACT_ALLOW)
		return second;
	if (first != SCMP_ACT_LOG && first != SCMP_ACT_TRACE(7))
		return first;
	return second == SCMP_ACT_ALLOW || second == SCMP_ACT_LOG ? first : second;
}

int main(void)
{
	for (int round = 0; round < ROUNDS; round++) {
		autoarena struct arena arena = {};
		const bpf_program first = random_program(&arena), second = random_program(&arena);
		bpf_program both = first;

		CHECK(filter_stack(&arena, &both, second) == 0);
		bpf_check(both);
		for (int try = 0; try < 2 * NUMBERS; try++) {
			const struct seccomp_data call = { try / 2, seccomp_arch_native(),
				                           .args = { (unsigned)try % 2 } };

			CHECK(bpf_run(both, &call).verdict ==
			      expected(bpf_run(first, &call).verdict,
			               bpf_run(second, &call).verdict));
		}
	}
	return 0;
}
