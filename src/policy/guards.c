#include "policy/guards.h"

#include <sched.h>
#include <sys/socket.h>

#include "base/error.h"
#include "base/json_writer.h"

/* A call is refused if its first argument has `value` under `mask`. With no mask, it always is. */
struct refusal {
	const char *call;
	int error;
	uint64_t mask, value;
};

/*
 * AF_VSOCK belongs to no network namespace. io_uring makes sockets without a system call, and
 * socketcall() keeps the family in memory, so libseccomp has it refuse every family.
 */
static const struct refusal for_network[] = {
	{ "socket", EAFNOSUPPORT, UINT32_MAX, AF_VSOCK },
	{ "io_uring_setup", ENOSYS },
	{ nullptr },
};

/*
 * Whoever makes a cgroup namespace may mount its cgroups afresh, and write their limits. A user
 * namespace alone gives no such right. clone3() keeps its flags in memory, and libc falls back.
 */
static const struct refusal for_limits[] = {
	{ "unshare", EPERM, CLONE_NEWCGROUP, CLONE_NEWCGROUP },
	{ "clone", EPERM, CLONE_NEWCGROUP, CLONE_NEWCGROUP },
	{ "clone3", ENOSYS },
	{ nullptr },
};

/* The other ABIs that the kernel may offer. A call in one that is not named would be fatal. */
static const char *const architectures[] = {
#if defined(__x86_64__)
	"SCMP_ARCH_X86",
	"SCMP_ARCH_X32",
#elif defined(__aarch64__)
	"SCMP_ARCH_ARM",
#endif
	nullptr,
};

static void put_names(struct json_writer *out, const char *key, const char *const *names)
{
	json_open_array(out, key);
	for (; *names; names++)
		json_put_string(out, nullptr, *names);
	json_close(out);
}

static void put_refusal(struct json_writer *out, const struct refusal *refusal)
{
	json_open_object(out, nullptr);
	put_names(out, "names", (const char *const[]){ refusal->call, nullptr });
	json_put_string(out, "action", "SCMP_ACT_ERRNO");
	json_put_signed(out, "errnoRet", refusal->error);
	if (refusal->mask) {
		json_open_array(out, "args");
		json_open_object(out, nullptr);
		json_put_unsigned(out, "index", 0);
		json_put_string(out, "op", "SCMP_CMP_MASKED_EQ");
		json_put_unsigned(out, "value", refusal->mask);
		json_put_unsigned(out, "valueTwo", refusal->value);
		json_close(out);
		json_close(out);
	}
	json_close(out);
}

/* By way of text, which is what the cache of compiled profiles goes by. */
static int add(struct arena *arena, const struct refusal *refusals, oci_seccomp_list *profiles)
{
	autojson struct json_writer *out = json_writer_new(JSON_COMPACT);

	json_put_string(out, "defaultAction", "SCMP_ACT_ALLOW");
	put_names(out, "architectures", architectures);
	/* Or some kernels would slow down a container that has asked for no filter. */
	put_names(out, "flags", (const char *const[]){ "SECCOMP_FILTER_FLAG_SPEC_ALLOW", nullptr });
	json_open_array(out, "syscalls");
	for (; refusals->call; refusals++)
		put_refusal(out, refusals);
	json_close(out);
	return schema_parse(arena, &oci_seccomp_schema, "the policy's own seccomp profile",
	                    json_writer_copy(arena, out), LIST_APPEND(arena, *profiles));
}

int guards_add(struct arena *arena, const struct policy *policy, oci_seccomp_list *profiles)
{
	if (policy->network)
		TRY(add(arena, for_network, profiles));
	return policy_has_limits(&policy->limits) ? add(arena, for_limits, profiles) : 0;
}
