#include "base/error.h"
#include "cli/create.h"
#include "policy/audit_view.h"
#include "policy/stored.h"
#include "setup/registration.h"

#define USUAL_LOG "/var/log/agentbox/audit.jsonl"

struct audit_flags {
	const char *file;
	bool denied, follow;
};

/* An engine keeps its containers under a root of its own, so often there is none to ask. */
static int log_of_container(const struct invocation *call, const char **out)
{
	autocontainer struct container container = CONTAINER_INIT;
	struct policy policy = {};

	if (call->operands.count == 0 || open_named(call, &container) < 0)
		return 0;
	if (container.record.has_policy)
		TRY(stored_policy_load(call->arena, &container, &policy));
	*out = policy.audit;
	return *out ? 0 : fail(ENOENT, "%s has no audit log", container.id);
}

static int log_of_installed_policies(struct arena *arena, const char **out)
{
	string_list files;

	TRY(policy_files(arena, &files));
	FOREACH (file, files) {
		struct policy policy = {};

		TRY(policy_load(arena, *file, &policy));
		if (policy.audit && *out && !streq(policy.audit, *out))
			return fail(EINVAL,
			            "the policies in " PKGCONFDIR " have several logs, such as %s "
			            "and %s: choose one with --file",
			            *out, policy.audit);
		if (policy.audit)
			*out = policy.audit;
	}
	return 0;
}

static int find_log(const struct invocation *call, const char **out)
{
	struct policy chosen;

	TRY(load_chosen_policy(call, &chosen));
	*out = chosen.audit;
	if (call->policy)
		return *out ? 0 : fail(ENOENT, "%s names no audit log", call->policy);
	TRY(log_of_container(call, out));
	return *out ? 0 : log_of_installed_policies(call->arena, out);
}

static int audit(const struct invocation *call)
{
	const struct audit_flags *flags = call->flags;
	const struct audit_view view = { call->operands.items[0], flags->denied, flags->follow };
	const char *path = flags->file;

	if (!path)
		TRY(find_log(call, &path));
	return audit_view_print(path ? path : USUAL_LOG, &view);
}

static const struct flag audit_flags[] = {
	FLAG("denied", 0, struct audit_flags, denied, nullptr, "show only what was refused"),
	FLAG("follow", 'f', struct audit_flags, follow, nullptr,
	     "wait for more, until interrupted"),
	FLAG("file", 0, struct audit_flags, file, "FILE", "the log, in place of the policy's"),
	{ nullptr },
};

const struct verb verb_audit = {
	.name = "audit",
	.operands = "[ID]",
	.summary = "Print the audit log, or one container's part of it",
	.max_operands = 1,
	.flags = audit_flags,
	.flags_size = sizeof(struct audit_flags),
	.run = audit,
};
