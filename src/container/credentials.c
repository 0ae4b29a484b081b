#include "container/credentials.h"

#include <grp.h>
#include <linux/keyctl.h>
#include <sys/capability.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "base/error.h"
#include "base/log.h"
#include "base/privilege.h"

#define BIT(capability) (UINT64_C(1) << (capability))

static uint64_t grantable(bool in_own_user_namespace)
{
	cap_t held = allocated(cap_get_proc());
	uint64_t bits = 0;

	for (cap_value_t number = 0; number < cap_max_bits() && number < 64; number++) {
		cap_flag_value_t permitted = CAP_CLEAR;

		cap_get_flag(held, number, CAP_PERMITTED, &permitted);
		if (in_own_user_namespace || permitted == CAP_SET)
			bits |= BIT(number);
	}
	cap_free(held);
	return bits;
}

static void fit(uint64_t *set, uint64_t possible, const char *reason)
{
	autoarena struct arena arena = {};

	for (int number = 0; number < 64; number++)
		if (*set & ~possible & BIT(number))
			log_warning("cannot grant %s: %s", oci_capability_name(&arena, number),
			            reason);
	*set &= possible;
}

void credentials_fit(struct oci_capabilities *c, bool in_own_user_namespace)
{
	uint64_t all = c->bounding | c->effective | c->permitted | c->inheritable | c->ambient;

	if (all == 0)
		return;
	fit(&all, grantable(in_own_user_namespace), "the runtime does not have it");
	*c = (struct oci_capabilities){ c->bounding & all, c->effective & all, c->permitted & all,
		                        c->inheritable & all, c->ambient & all };
	fit(&c->effective, c->permitted, "it is effective, but not permitted");
	fit(&c->inheritable, c->bounding, "it is inheritable, but not in the bounding set");
	fit(&c->ambient, c->permitted & c->inheritable,
	    "it is ambient, but not both permitted and inheritable");
}

int credentials_drop_groups(void)
{
	if (setgroups(0, nullptr) < 0 && !(errno == EPERM && is_rootless()))
		return fail_errno("drop the runtime's groups");
	return 0;
}

int credentials_enter_namespace(const struct oci_user *fallback)
{
	if (setresgid(0, 0, 0) < 0 && setresgid(fallback->gid, fallback->gid, fallback->gid) < 0)
		return fail_errno("process.user: set gid %u", fallback->gid);
	if (setresuid(0, 0, 0) < 0 && setresuid(fallback->uid, fallback->uid, fallback->uid) < 0)
		return fail_errno("process.user: set uid %u", fallback->uid);
	return 0;
}

int credentials_join_keyring(const char *id)
{
	/* All rights for a possessor; view, read, search and link for the owner, for exec. */
	static const unsigned long permissions = 0x3f1b0000;
	autofree char *name = xasprintf("_ses.%s", id);
	const long keyring = syscall(SYS_keyctl, KEYCTL_JOIN_SESSION_KEYRING, name);

	if (keyring < 0 && errno == ENOSYS)
		return 0;
	if (keyring < 0 || syscall(SYS_keyctl, KEYCTL_SETPERM, keyring, permissions) < 0)
		return fail_errno("create a session keyring (--no-new-keyring does without)");
	return 0;
}

static int limit_bounding_set(uint64_t kept)
{
	/* Until the kernel knows no more: it may have some that libcap has not heard of. */
	for (int number = 0; number < 64; number++) {
		if ((kept & BIT(number)) || prctl(PR_CAPBSET_DROP, number) == 0)
			continue;
		return errno == EINVAL ? 0
		                       : fail_errno("process.capabilities: limit the bounding set");
	}
	return 0;
}

static int set_ids(const struct oci_user *user, bool rootless)
{
	/* A user namespace can forbid this. Then the groups are none, or a rootless user's. */
	if (setgroups(user->additional_gids.count, user->additional_gids.items) < 0 &&
	    !(errno == EPERM && (rootless || getgroups(0, nullptr) == 0)))
		return fail_errno("process.user.additionalGids");
	if (setresgid(user->gid, user->gid, user->gid) < 0)
		return fail_errno("process.user: set gid %u", user->gid);
	if (prctl(PR_SET_KEEPCAPS, 1) < 0 || setresuid(user->uid, user->uid, user->uid) < 0)
		return fail_errno("process.user: set uid %u", user->uid);
	return 0;
}

int credentials_set_capabilities(const struct oci_capabilities *wanted, bool keep_admin)
{
	const uint64_t until_exec = keep_admin ? BIT(CAP_SYS_ADMIN) : 0;
	const uint64_t effective = wanted->effective | until_exec;
	const uint64_t permitted = wanted->permitted | until_exec;
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct halves[] = {
		{ (uint32_t)effective, (uint32_t)permitted, (uint32_t)wanted->inheritable },
		{ (uint32_t)(effective >> 32), (uint32_t)(permitted >> 32),
		  (uint32_t)(wanted->inheritable >> 32) },
	};

	if (capset(&header, halves) < 0 ||
	    prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_CLEAR_ALL, 0, 0, 0) < 0)
		return fail_errno("process.capabilities");
	for (cap_value_t number = 0; number < 64; number++)
		if ((wanted->ambient & BIT(number)) && cap_set_ambient(number, CAP_SET) < 0)
			return fail_errno("process.capabilities.ambient");
	return 0;
}

int credentials_apply(const struct oci_process *process, bool keep_admin)
{
	if (process->no_new_privileges && prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0)
		return fail_errno("process.noNewPrivileges");
	TRY(limit_bounding_set(process->capabilities.bounding));
	TRY(set_ids(&process->user, is_rootless()));
	return credentials_set_capabilities(&process->capabilities, keep_admin);
}
