#include "seccomp/filter.h"

#include <linux/seccomp.h>
#include <seccomp.h>

#include "base/error.h"
#include "base/log.h"
#include "seccomp/flatten.h"

enum {
	MAX_ARGUMENTS = 6,
	X32_BIT = 0x40000000,
	X32_ONLY_FIRST = 512
};

typedef LIST(uint32_t) abi_list;

/* One name in one rule. */
struct mention {
	const struct oci_syscall_rule *rule;
	const char *name;
	bool plain; /* allowed whatever its arguments, and mentioned nowhere else */
};
typedef LIST(struct mention) mention_list;

/* A mention on one ABI. */
struct numbered_mention {
	struct syscall call;
	struct mention *mention;
};

static void release_context(scmp_filter_ctx *context)
{
	seccomp_release(*context);
}

static bool lets_through(int64_t action)
{
	return action == SCMP_ACT_ALLOW || action == SCMP_ACT_LOG;
}

static int add_conditions(scmp_filter_ctx context, const struct oci_syscall_rule *rule, int number,
                          size_t first, size_t count)
{
	struct scmp_arg_cmp conditions[MAX_ARGUMENTS];

	for (size_t i = 0; i < count; i++) {
		const struct oci_syscall_argument *argument = &rule->args.items[first + i];

		conditions[i] = (struct scmp_arg_cmp){
			.arg = argument->index,
			.op = (enum scmp_compare)argument->op,
			.datum_a = argument->value,
			.datum_b = argument->value_two,
		};
	}
	errno = -seccomp_rule_add_array(context, (uint32_t)rule->action, number, (unsigned)count,
	                                conditions);
	if (errno == EEXIST)
		return fail(EEXIST, "it conflicts with an earlier one");
	return errno ? fail_errno("libseccomp") : 0;
}

/* All conditions must hold; but as in runc, any will do once two test the same argument. */
static int add_rule(scmp_filter_ctx context, const struct oci_syscall_rule *rule, int number)
{
	unsigned tested = 0;

	FOREACH (argument, rule->args)
		tested |= 1U << argument->index;
	if ((size_t)__builtin_popcount(tested) == rule->args.count)
		return add_conditions(context, rule, number, 0, rule->args.count);
	for (size_t i = 0; i < rule->args.count; i++)
		TRY(add_conditions(context, rule, number, i, 1));
	return 0;
}

/* Some ABIs reach these through one call, so libseccomp turns a rule for one into several. */
static bool is_multiplexed(const char *name)
{
	static const char names[] =
		"socketcall accept accept4 bind connect getpeername getsockname getsockopt listen "
		"recv recvfrom recvmmsg recvmsg send sendmmsg sendmsg sendto setsockopt shutdown "
		"socket socketpair ipc msgctl msgget msgrcv msgsnd semctl semget semop semtimedop "
		"shmat shmctl shmdt shmget";

	return text_has_word(names, " ", name);
}

static mention_list find_mentions(struct arena *arena, const struct oci_seccomp *profile)
{
	mention_list mentions = {};

	FOREACH (rule, profile->rules) {
		const bool allows = rule->action == SCMP_ACT_ALLOW && rule->args.count == 0;

		if (rule->action == profile->default_action)
			continue;
		FOREACH (name, rule->names)
			*LIST_APPEND(arena, mentions) =
				(struct mention){ rule, *name, allows && !is_multiplexed(*name) };
	}
	return mentions;
}

static int compare_calls(const void *first, const void *second)
{
	const struct syscall *a = first, *b = second;

	if (a->architecture != b->architecture)
		return a->architecture < b->architecture ? -1 : 1;
	return (a->number > b->number) - (a->number < b->number);
}

/* What the kernel reports for a call of this ABI. */
static uint32_t architecture_of(uint32_t abi)
{
	return abi == SCMP_ARCH_X32 ? SCMP_ARCH_X86_64 : abi;
}

/*
 * Nearly all of a profile is plain, and libseccomp's time grows with the square of its rules. So
 * these calls skip it, and join the program as it is flattened.
 */
static syscall_list find_plain_calls(struct arena *arena, abi_list abis, mention_list mentions)
{
	LIST(struct numbered_mention) all = {};
	syscall_list plain = {};

	FOREACH (abi, abis) {
		FOREACH (mention, mentions) {
			const int number = seccomp_syscall_resolve_name_arch(*abi, mention->name);

			if (number >= 0)
				*LIST_APPEND(arena, all) = (struct numbered_mention){
					{ architecture_of(*abi), (uint32_t)number }, mention
				};
		}
	}
	if (all.count > 0)
		qsort(all.items, all.count, sizeof(*all.items), compare_calls);
	for (size_t i = 1; i < all.count; i++)
		if (compare_calls(&all.items[i - 1], &all.items[i]) == 0)
			all.items[i - 1].mention->plain = all.items[i].mention->plain = false;
	FOREACH (each, all)
		if (each->mention->plain)
			*LIST_APPEND(arena, plain) = each->call;
	return plain;
}

static int add_rules(scmp_filter_ctx context, int64_t default_action, mention_list mentions)
{
	FOREACH (each, mentions) {
		const int number = seccomp_syscall_resolve_name(each->name);

		if (number != __NR_SCMP_ERROR) {
			if (!each->plain && add_rule(context, each->rule, number) < 0)
				return fail_within(-EINVAL, "the rule for %s", each->name);
		} else if (lets_through(default_action) && !lets_through(each->rule->action)) {
			return fail(EINVAL, "cannot restrict the unknown system call %s",
			            each->name);
		} else {
			log_debug("seccomp: ignoring the unknown system call %s", each->name);
		}
	}
	return 0;
}

/* `out` gets each ABI that the filter then has, once. */
static int add_architectures(struct arena *arena, scmp_filter_ctx context,
                             const struct oci_seccomp *profile, abi_list *out)
{
	*LIST_APPEND(arena, *out) = seccomp_arch_native();
	FOREACH (architecture, profile->architectures) {
		errno = -seccomp_arch_add(context, (uint32_t)*architecture);
		/* EDOM is the other byte order: no call made on this host can have it. */
		if (errno == 0)
			*LIST_APPEND(arena, *out) = (uint32_t)*architecture;
		else if (errno != EEXIST && errno != EDOM)
			return fail_errno("add %s",
			                  name_of(oci_seccomp_architectures, *architecture));
	}
	return 0;
}

static int export_program(struct arena *arena, scmp_filter_ctx context, bpf_program *out)
{
	autoclose int fd = fd_in_memory(nullptr, 0);
	struct buffer code;

	TRY(fd);
	errno = -seccomp_export_bpf(context, fd);
	if (errno != 0 || lseek(fd, 0, SEEK_SET) < 0)
		return fail_errno("generate the filter");
	TRY(fd_read_all(arena, fd, UINT16_MAX * sizeof(*out->items), &code));
	*out = (bpf_program){ (void *)code.data, code.size / sizeof(*out->items) };
	return 0;
}

/* The numbers above every system call that the profile names for one ABI. */
static void add_unknown_calls(struct arena *arena, const struct oci_seccomp *profile, uint32_t abi,
                              syscall_range_list *out)
{
	const uint32_t base = abi == SCMP_ARCH_X32 ? X32_BIT : 0;
	struct syscall_range range = {
		.architecture = architecture_of(abi),
		.last = abi == SCMP_ARCH_X86_64 ? X32_BIT - 1 : UINT32_MAX,
	};

	FOREACH (rule, profile->rules) {
		FOREACH (name, rule->names) {
			const int number = seccomp_syscall_resolve_name_arch(abi, *name);
			const uint32_t index = (uint32_t)number - base;

			/* A few ABIs have calls of their own far above the common numbering. */
			if (number >= 0 && index < X32_ONLY_FIRST &&
			    (uint32_t)number >= range.first)
				range.first = (uint32_t)number + 1;
		}
	}
	if (range.first > 0)
		*LIST_APPEND(arena, *out) = range;
}

/*
 * A C library falls back to an older call only on ENOSYS. So calls that are newer than all that
 * the profile names get that, in place of a default that would refuse them anyway.
 */
static struct fallback newer_calls(struct arena *arena, const struct oci_seccomp *profile,
                                   abi_list abis)
{
	struct fallback fallback = {
		.instead_of = (uint32_t)profile->default_action,
		.action = SCMP_ACT_ERRNO(ENOSYS),
	};

	if (lets_through(profile->default_action) ||
	    (profile->default_action & SECCOMP_RET_ACTION_FULL) == SECCOMP_RET_TRACE)
		return fallback;
	FOREACH (abi, abis)
		add_unknown_calls(arena, profile, *abi, &fallback.ranges);
	return fallback;
}

int filter_compile(struct arena *arena, const struct oci_seccomp *profile, bpf_program *out)
{
	[[gnu::cleanup(release_context)]] scmp_filter_ctx context = nullptr;
	const mention_list mentions = find_mentions(arena, profile);
	abi_list abis = {};
	struct fallback fallback;
	bpf_program rest;

	/* Know every action, without probing: the kernel has its say when the filter is loaded. */
	seccomp_api_set(5);
	context = seccomp_init((uint32_t)profile->default_action);
	if (!context)
		return fail(EINVAL, "libseccomp refuses the default action");
	TRY(add_architectures(arena, context, profile, &abis));
	fallback = newer_calls(arena, profile, abis);
	fallback.allowed = find_plain_calls(arena, abis, mentions);
	TRY(add_rules(context, profile->default_action, mentions));
	TRY(export_program(arena, context, &rest));
	return filter_flatten(arena, rest, &fallback, out);
}
