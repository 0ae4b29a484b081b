/* The spec's `linux.seccomp` object. Actions and operators are libseccomp's constants. */
#pragma once

#include "oci/schema.h"

struct oci_syscall_argument {
	uint32_t index;
	uint64_t value, value_two;
	int64_t op;
};

struct oci_syscall_rule {
	string_list names;
	int64_t action; /* with the errno in it */
	struct maybe_unsigned errno_ret;
	LIST(struct oci_syscall_argument) args;
};

struct oci_seccomp {
	int64_t default_action; /* with the errno in it */
	struct maybe_unsigned default_errno_ret;
	LIST(int64_t) architectures; /* audit's numbers; 0 for one that libseccomp does not know */
	int64_t flags;
	const char *listener_path, *listener_metadata;
	LIST(struct oci_syscall_rule) rules;
	bool notifies; /* some rule's action is SCMP_ACT_NOTIFY */
	const struct json *source;
};

typedef LIST(struct oci_seccomp) oci_seccomp_list;

extern const struct schema oci_seccomp_schema;
extern const struct name oci_seccomp_actions[], oci_seccomp_operators[],
	oci_seccomp_architectures[], oci_seccomp_flags[];
