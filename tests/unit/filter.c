/*
 * A flattened filter gives the verdict of libseccomp's own program for every call, but for the
 * fallback. Both programs are interpreted, on random profiles and on the shipped ones.
 */
#include <seccomp.h>
#include <sys/mman.h>

#include "bpf.h"
#include "check.h"
#include "seccomp/flatten.h"

enum {
	X32_BIT = 0x40000000,
	COMMON_NUMBERS = 512,
	NUMBERS_TRIED = 600,
	TRIES_WITH_ARGUMENTS = 40,
	ARGUMENTS = 6,
};

static const uint32_t abis[] = { SCMP_ARCH_X86_64,  SCMP_ARCH_X86, SCMP_ARCH_X32,
	                         SCMP_ARCH_AARCH64, SCMP_ARCH_ARM, SCMP_ARCH_RISCV64 };
static const uint32_t actions[] = { SCMP_ACT_ALLOW, SCMP_ACT_ERRNO(EPERM), SCMP_ACT_ERRNO(ENOSYS),
	                            SCMP_ACT_KILL,  SCMP_ACT_KILL_PROCESS, SCMP_ACT_LOG,
	                            SCMP_ACT_TRAP,  SCMP_ACT_TRACE(7) };
static const uint64_t edges[] = {
	0, 1, 8, 0xff, INT32_MAX, UINT32_MAX, UINT64_C(1) << 32, UINT64_C(0x500000008), UINT64_MAX
};

/* What the tests reached, so that they cannot pass by reaching nothing. */
static struct {
	unsigned profiles, long_jumps, fallbacks, argument_tests;
} seen;

struct comparison {
	const char *name;
	bpf_program reference, flat;
	struct fallback fallback;
	LIST(uint64_t) values; /* that the profile compares arguments with */
};

static void add_to_reference(scmp_filter_ctx context, const struct oci_syscall_rule *rule,
                             const char *name)
{
	const int number = seccomp_syscall_resolve_name(name);
	struct scmp_arg_cmp conditions[ARGUMENTS];
	unsigned count = 0;

	CHECK(rule->args.count <= ARGUMENTS);
	FOREACH (each, rule->args)
		conditions[count++] =
			(struct scmp_arg_cmp){ each->index, (enum scmp_compare)each->op,
			                       each->value, each->value_two };
	if (number != __NR_SCMP_ERROR)
		CHECK_THAT(seccomp_rule_add_array(context, (uint32_t)rule->action, number, count,
		                                  conditions) == 0,
		           "libseccomp refuses %s", name);
}

static bool has_abi(const struct oci_seccomp *profile, uint32_t abi)
{
	FOREACH (each, profile->architectures)
		if (*each == abi)
			return true;
	return abi == seccomp_arch_native();
}

/* Without the calls that the ABI lacks, since one of those can make libseccomp 2.5 lose the rest.
 */
static scmp_filter_ctx context_for(const struct oci_seccomp *profile, uint32_t abi)
{
	scmp_filter_ctx context = seccomp_init((uint32_t)profile->default_action);

	CHECK(context && seccomp_arch_remove(context, SCMP_ARCH_NATIVE) == 0 &&
	      seccomp_arch_add(context, abi) == 0);
	FOREACH (rule, profile->rules)
		FOREACH (name, rule->names)
			if (rule->action != profile->default_action &&
			    seccomp_syscall_resolve_name_rewrite(abi, *name) >= 0)
				add_to_reference(context, rule, *name);
	return context;
}

static bpf_program reference_of(struct arena *arena, const struct oci_seccomp *profile)
{
	scmp_filter_ctx context = context_for(profile, seccomp_arch_native());
	autoclose int fd = memfd_create("reference", MFD_CLOEXEC);
	struct buffer code;

	CHECK(fd >= 0);
	FOREACH_IN_TABLE (abi, abis)
		if (*abi != seccomp_arch_native() && has_abi(profile, *abi))
			CHECK(seccomp_merge(context, context_for(profile, *abi)) == 0);
	CHECK(seccomp_export_bpf(context, fd) == 0 && lseek(fd, 0, SEEK_SET) == 0);
	seccomp_release(context);
	CHECK(fd_read_all(arena, fd, 1 << 20, &code) == 0);
	return (bpf_program){ (void *)code.data, code.size / sizeof(struct sock_filter) };
}

/* Returns whether the arguments mattered. */
static bool compare_call(const struct comparison *c, uint32_t architecture, uint32_t number)
{
	struct seccomp_data call = { .nr = (int)number, .arch = architecture };
	struct outcome expected;
	uint32_t actual;

	FOREACH_IN_TABLE (argument, call.args)
		*argument = c->values.items[random_below(c->values.count)] +
		            (random_below(2) ? 0 : (uint64_t)random_below(3) - 1);
	expected = bpf_run(c->reference, &call);
	FOREACH (range, c->fallback.ranges) {
		if (range->architecture == architecture && number >= range->first &&
		    number <= range->last && !expected.read_arguments &&
		    expected.verdict == c->fallback.instead_of) {
			expected.verdict = c->fallback.action;
			seen.fallbacks++;
		}
	}
	actual = bpf_run(c->flat, &call).verdict;
	CHECK_THAT(actual == expected.verdict,
	           "%s: architecture %#x, call %#x: expected %#x, got %#x", c->name, architecture,
	           number, expected.verdict, actual);
	seen.argument_tests += expected.read_arguments;
	return expected.read_arguments;
}

static void compare_architecture(const struct comparison *c, uint32_t architecture)
{
	/* Around 0, which takes in -1; ARM's private calls; x32's; and the sign bit. */
	static const uint32_t bases[] = { 0, 0xf0000, X32_BIT, 0x80000000 };

	FOREACH_IN_TABLE (base, bases) {
		const uint32_t end = *base + (*base == 0 || *base == X32_BIT ? NUMBERS_TRIED : 10);

		for (uint32_t number = *base - 3; number != end; number++)
			for (int i = 0; i < TRIES_WITH_ARGUMENTS; i++)
				if (!compare_call(c, architecture, number))
					break;
	}
	for (int i = 0; i < 20; i++)
		compare_call(c, architecture, (uint32_t)random_bits());
}

static void compare_programs(const struct comparison *c)
{
	bpf_check(c->flat);
	FOREACH (step, c->flat)
		seen.long_jumps += step->code == (BPF_JMP | BPF_JA) && step->k > UINT8_MAX;
	FOREACH_IN_TABLE (abi, abis)
		compare_architecture(c, *abi);
	compare_architecture(c, 0);
}

/* The promise: where the default refuses, calls newer than all that are named get ENOSYS. */
static struct fallback promised_fallback(struct arena *arena, const struct oci_seccomp *profile)
{
	const uint32_t usual = (uint32_t)profile->default_action;
	struct fallback fallback = { .instead_of = usual, .action = SCMP_ACT_ERRNO(ENOSYS) };

	if (usual == SCMP_ACT_ALLOW || usual == SCMP_ACT_LOG || usual == SCMP_ACT_TRACE(7))
		return fallback;
	FOREACH_IN_TABLE (abi, abis) {
		const int base = *abi == SCMP_ARCH_X32 ? X32_BIT : 0;
		int newest = -1;

		FOREACH (rule, profile->rules) {
			FOREACH (name, rule->names) {
				const int number = seccomp_syscall_resolve_name_arch(*abi, *name);

				if (number > newest && number < base + COMMON_NUMBERS)
					newest = number;
			}
		}
		if (newest >= 0 && has_abi(profile, *abi))
			*LIST_APPEND(arena, fallback.ranges) = (struct syscall_range){
				base ? SCMP_ARCH_X86_64 : *abi, (uint32_t)newest + 1,
				*abi == SCMP_ARCH_X86_64 ? X32_BIT - 1 : UINT32_MAX
			};
	}
	return fallback;
}

/* Ranges that begin and end among the named calls, which the promised ones never do. */
static struct fallback random_fallback(struct arena *arena, const struct oci_seccomp *profile)
{
	struct fallback fallback = { .instead_of = (uint32_t)profile->default_action,
		                     .action = SCMP_ACT_ERRNO(EDOM) };

	FOREACH (abi, profile->architectures) {
		const uint32_t first = random_below(COMMON_NUMBERS);

		if (*abi != SCMP_ARCH_X32)
			*LIST_APPEND(arena, fallback.ranges) =
				(struct syscall_range){ (uint32_t)*abi, first,
				                        first + random_below(100) };
	}
	return fallback;
}

static void check_profile(struct arena *arena, const char *name, const struct oci_seccomp *profile)
{
	struct comparison c = { name, reference_of(arena, profile) };

	FOREACH_IN_TABLE (edge, edges)
		*LIST_APPEND(arena, c.values) = *edge;
	FOREACH (rule, profile->rules)
		FOREACH (each, rule->args)
			*LIST_APPEND(arena, c.values) =
				each->op == SCMP_CMP_MASKED_EQ ? each->value_two : each->value;
	c.fallback = promised_fallback(arena, profile);
	CHECK_THAT(filter_compile(arena, profile, &c.flat) == 0, "%s", name);
	compare_programs(&c);
	c.fallback = random_fallback(arena, profile);
	CHECK_THAT(filter_flatten(arena, c.reference, &c.fallback, &c.flat) == 0, "%s", name);
	compare_programs(&c);
	seen.profiles++;
}

static void add_random_conditions(struct arena *arena, struct oci_syscall_rule *rule)
{
	static const int64_t operators[] = { SCMP_CMP_EQ,       SCMP_CMP_NE, SCMP_CMP_LT,
		                             SCMP_CMP_LE,       SCMP_CMP_GT, SCMP_CMP_GE,
		                             SCMP_CMP_MASKED_EQ };

	for (uint32_t index = random_below(ARGUMENTS); index < ARGUMENTS;
	     index += 1 + random_below(8)) {
		struct oci_syscall_argument *condition = LIST_APPEND(arena, rule->args);

		condition->index = index;
		condition->op = RANDOM_OF(operators);
		condition->value = RANDOM_OF(edges);
		condition->value_two = condition->value & RANDOM_OF(edges);
	}
}

/* Names each call with a chance of `percent`. Like real profiles, it favours one action. */
static struct oci_seccomp random_profile(struct arena *arena, unsigned percent)
{
	struct oci_seccomp profile = { .default_action = RANDOM_OF(actions) };
	const uint32_t favourite = RANDOM_OF(actions);

	FOREACH_IN_TABLE (abi, abis)
		if (random_below(3) == 0)
			*LIST_APPEND(arena, profile.architectures) = *abi;
	for (int number = 0; number < COMMON_NUMBERS; number++) {
		autofree char *name = seccomp_syscall_resolve_num_arch(SCMP_ARCH_X86_64, number);
		/* On x86 these share one call, and libseccomp refuses rules for it that conflict.
		 */
		const bool shared =
			name && seccomp_syscall_resolve_name_arch(SCMP_ARCH_X86, name) < 0;
		const bool conditional = random_below(percent > 20 ? 12 : 2) == 0 && !shared;
		const uint32_t action = shared || random_below(3) ? favourite : RANDOM_OF(actions);

		if (!name || random_below(100) >= percent)
			continue;
		for (unsigned n = conditional ? 1 + random_below(2) : 1; n > 0; n--) {
			struct oci_syscall_rule *rule = LIST_APPEND(arena, profile.rules);

			rule->action = action;
			*LIST_APPEND(arena, rule->names) = arena_printf(arena, "%s", name);
			if (conditional)
				add_random_conditions(arena, rule);
		}
	}
	return profile;
}

static void check_shipped_profile(const char *name)
{
	const char *directory = getenv("PROFILES");
	autoarena struct arena arena = {};
	struct oci_seccomp profile = {};
	struct buffer text;

	CHECK(directory);
	CHECK(file_read(&arena, AT_FDCWD, arena_printf(&arena, "%s/%s", directory, name),
	                JSON_MAX_SIZE, &text) == 0);
	CHECK(schema_parse(&arena, &oci_seccomp_schema, name, text, &profile) == 0);
	check_profile(&arena, name, &profile);
}

/* aarch64 has no fork, and the rule for it must not hide the one for ioctl. */
static void check_rule_for_missing_call(void)
{
	char text[] = "{\"defaultAction\": \"SCMP_ACT_ALLOW\","
		      "\"architectures\": [\"SCMP_ARCH_AARCH64\"], \"syscalls\": ["
		      "{\"names\": [\"fork\"], \"action\": \"SCMP_ACT_TRAP\"},"
		      "{\"names\": [\"ioctl\"], \"action\": \"SCMP_ACT_TRAP\","
		      "\"args\": [{\"index\": 1, \"value\": 0, \"op\": \"SCMP_CMP_EQ\"}]}]}";
	const struct seccomp_data call = {
		.nr = seccomp_syscall_resolve_name_arch(SCMP_ARCH_AARCH64, "ioctl"),
		.arch = SCMP_ARCH_AARCH64,
	};
	autoarena struct arena arena = {};
	struct oci_seccomp profile = {};
	bpf_program program;

	CHECK(schema_parse(&arena, &oci_seccomp_schema, "profile",
	                   (struct buffer){ text, strlen(text) }, &profile) == 0);
	CHECK(filter_compile(&arena, &profile, &program) == 0);
	CHECK(bpf_run(program, &call).verdict == SCMP_ACT_TRAP);
}

int main(void)
{
	static const unsigned percents[] = { 0, 1, 1, 2, 5, 5, 15, 50, 95 };

	CHECK(seccomp_api_set(5) == 0);
	for (unsigned i = 0; i < 12 * ARRAY_SIZE(percents); i++) {
		autoarena struct arena arena = {};
		const struct oci_seccomp profile =
			random_profile(&arena, percents[i % ARRAY_SIZE(percents)]);

		check_profile(&arena, arena_printf(&arena, "random profile %u", i), &profile);
	}
	check_rule_for_missing_call();
	check_shipped_profile("default.json");
	check_shipped_profile("agent.json");
	check_shipped_profile("offline.json");
	printf("%u profiles, %u long jumps, %u fallbacks, %u calls decided by arguments\n",
	       seen.profiles, seen.long_jumps, seen.fallbacks, seen.argument_tests);
	CHECK(seen.long_jumps > 0 && seen.fallbacks > 0 && seen.argument_tests > 0);
	return 0;
}
