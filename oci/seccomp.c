#include "oci/seccomp.h"

#include <linux/seccomp.h>
#include <seccomp.h>

#include "base/error.h"

enum {
	MAX_ERRNO = 4095,
	MAX_ARGUMENTS = 6
};

const struct name oci_seccomp_actions[] = {
	NAMED(SCMP_ACT_ALLOW),       { "SCMP_ACT_ERRNO", SCMP_ACT_ERRNO(0) },
	NAMED(SCMP_ACT_KILL),        NAMED(SCMP_ACT_KILL_PROCESS),
	NAMED(SCMP_ACT_KILL_THREAD), NAMED(SCMP_ACT_LOG),
	NAMED(SCMP_ACT_NOTIFY),      { "SCMP_ACT_TRACE", SCMP_ACT_TRACE(0) },
	NAMED(SCMP_ACT_TRAP),        { nullptr },
};

const struct name oci_seccomp_operators[] = {
	NAMED(SCMP_CMP_EQ), NAMED(SCMP_CMP_GE),        NAMED(SCMP_CMP_GT), NAMED(SCMP_CMP_LE),
	NAMED(SCMP_CMP_LT), NAMED(SCMP_CMP_MASKED_EQ), NAMED(SCMP_CMP_NE), { nullptr },
};

const struct name oci_seccomp_architectures[] = {
	NAMED(SCMP_ARCH_AARCH64),  NAMED(SCMP_ARCH_ARM),           NAMED(SCMP_ARCH_MIPS),
	NAMED(SCMP_ARCH_MIPS64),   NAMED(SCMP_ARCH_MIPS64N32),     NAMED(SCMP_ARCH_MIPSEL),
	NAMED(SCMP_ARCH_MIPSEL64), NAMED(SCMP_ARCH_MIPSEL64N32),   NAMED(SCMP_ARCH_PARISC),
	NAMED(SCMP_ARCH_PARISC64), NAMED(SCMP_ARCH_PPC),           NAMED(SCMP_ARCH_PPC64),
	NAMED(SCMP_ARCH_PPC64LE),  NAMED(SCMP_ARCH_RISCV64),       NAMED(SCMP_ARCH_S390),
	NAMED(SCMP_ARCH_S390X),    NAMED(SCMP_ARCH_X32),           NAMED(SCMP_ARCH_X86),
	NAMED(SCMP_ARCH_X86_64),   { "SCMP_ARCH_LOONGARCH64", 0 }, { "SCMP_ARCH_M68K", 0 },
	{ "SCMP_ARCH_SH", 0 },     { "SCMP_ARCH_SHEB", 0 },        { nullptr },
};

const struct name oci_seccomp_flags[] = {
	NAMED(SECCOMP_FILTER_FLAG_TSYNC),
	NAMED(SECCOMP_FILTER_FLAG_LOG),
	NAMED(SECCOMP_FILTER_FLAG_SPEC_ALLOW),
	{ "SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV", 1 << 5 },
	{ nullptr },
};

static int add_errno(int64_t *action, struct maybe_unsigned number, const char *field)
{
	const bool takes_errno = *action == SCMP_ACT_ERRNO(0) || *action == SCMP_ACT_TRACE(0);

	if (!takes_errno && number.value != 0)
		return fail(EINVAL, "%s: %s returns no errno", field,
		            name_of(oci_seccomp_actions, *action));
	if (number.value > (*action == SCMP_ACT_ERRNO(0) ? MAX_ERRNO - 1 : UINT16_MAX))
		return fail(EINVAL, "%s: is too large", field);
	if (takes_errno)
		*action |= number.set ? (int64_t)number.value : EPERM;
	return 0;
}

static const struct field argument_fields[] = {
	OPTIONAL("index", struct oci_syscall_argument, index),
	OPTIONAL("value", struct oci_syscall_argument, value),
	OPTIONAL("valueTwo", struct oci_syscall_argument, value_two),
	REQUIRED_AS("op", struct oci_syscall_argument, op, NAME_IN(oci_seccomp_operators)),
	{ nullptr },
};
static const struct schema argument =
	OBJECT_OF(struct oci_syscall_argument, argument_fields, nullptr);

static int finish_rule(struct arena *, void *value, const struct json *)
{
	struct oci_syscall_rule *rule = value;

	FOREACH (condition, rule->args)
		if (condition->index >= MAX_ARGUMENTS)
			return fail(EINVAL, "args: index %u is above 5", condition->index);
	/* The listener is sent with sendmsg, so nobody could answer for that call. */
	FOREACH (name, rule->names)
		if (rule->action == SCMP_ACT_NOTIFY && streq(*name, "sendmsg"))
			return fail(EINVAL, "SCMP_ACT_NOTIFY cannot be used for sendmsg");
	return add_errno(&rule->action, rule->errno_ret, "errnoRet");
}

static const struct field rule_fields[] = {
	REQUIRED("names", struct oci_syscall_rule, names),
	REQUIRED_AS("action", struct oci_syscall_rule, action, NAME_IN(oci_seccomp_actions)),
	OPTIONAL("errnoRet", struct oci_syscall_rule, errno_ret),
	OPTIONAL_AS("args", struct oci_syscall_rule, args, LIST_OF(&argument)),
	{ nullptr },
};
static const struct schema rule = OBJECT_OF(struct oci_syscall_rule, rule_fields, finish_rule);

static int finish_seccomp(struct arena *, void *value, const struct json *source)
{
	struct oci_seccomp *profile = value;

	profile->source = source;
	FOREACH (each, profile->rules)
		profile->notifies |= each->action == SCMP_ACT_NOTIFY;
	if (profile->default_action == SCMP_ACT_NOTIFY)
		return fail(EINVAL, "defaultAction: cannot be SCMP_ACT_NOTIFY");
	if (profile->notifies && !is_set(profile->listener_path))
		return fail(EINVAL, "listenerPath: is required with SCMP_ACT_NOTIFY");
	if (is_set(profile->listener_metadata) && !is_set(profile->listener_path))
		return fail(EINVAL, "listenerMetadata: needs a listenerPath");
	return add_errno(&profile->default_action, profile->default_errno_ret, "defaultErrnoRet");
}

#define PROFILE struct oci_seccomp
static const struct field seccomp_fields[] = {
	REQUIRED_AS("defaultAction", PROFILE, default_action, NAME_IN(oci_seccomp_actions)),
	OPTIONAL("defaultErrnoRet", PROFILE, default_errno_ret),
	OPTIONAL_AS("architectures", PROFILE, architectures,
	            LIST_OF(NAME_IN(oci_seccomp_architectures))),
	OPTIONAL_AS("flags", PROFILE, flags, NAMES_IN(oci_seccomp_flags)),
	OPTIONAL("listenerPath", PROFILE, listener_path),
	OPTIONAL("listenerMetadata", PROFILE, listener_metadata),
	OPTIONAL_AS("syscalls", PROFILE, rules, LIST_OF(&rule)),
	{ nullptr },
};
const struct schema oci_seccomp_schema = OBJECT_OF(PROFILE, seccomp_fields, finish_seccomp);
