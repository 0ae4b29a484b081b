#include "base/error.h"
#include "cli/verb.h"
#include "sandbox/sandbox.h"

struct do_flags {
	struct sandbox_options sandbox;
	bool diff, apply, drop;
};

static int review(const struct invocation *call, const struct do_flags *flags)
{
	if (flags->diff + flags->apply + flags->drop > 1 || call->operands.count > 0)
		return fail(EINVAL, "--diff, --apply and --drop each stand alone, with no command");
	if (flags->diff)
		return sandbox_review(SANDBOX_DIFF);
	return sandbox_review(flags->apply ? SANDBOX_APPLY : SANDBOX_DROP);
}

static int run_do(const struct invocation *call)
{
	const struct do_flags *flags = call->flags;
	struct sandbox_options options = flags->sandbox;
	/* An ordinary user who has no runtime directory gets root's by default. */
	const bool has_root = geteuid() == 0 || !streq(call->root, "/run/agentbox");

	if (flags->diff || flags->apply || flags->drop)
		return review(call, flags);
	if (call->operands.count == 0)
		return fail(EINVAL,
		            "no command; usage: agentbox do [OPTIONS] -- COMMAND [ARGUMENT...]");
	if (options.policy && call->policy)
		return fail(EINVAL, "--policy: the policy %s is chosen already", call->policy);
	if (call->policy)
		options.policy = call->policy;
	options.vm |= call->always_vm;
	return sandbox_run(has_root ? call->root : nullptr, &options, call->operands);
}

#define DO struct do_flags
static const struct flag do_flags[] = {
	FLAG("read", 0, DO, sandbox.read, "PATH", "let it read PATH"),
	FLAG("write", 0, DO, sandbox.write, "PATH", "let it read and write PATH"),
	FLAG("hide", 0, DO, sandbox.hide, "PATTERN",
	     "hide the files that match, as .env is hidden"),
	FLAG("env", 'e', DO, sandbox.env, "NAME[=VALUE]", "pass on or set a variable"),
	FLAG("allow", 0, DO, sandbox.allow, "HOST[:PORT]", "let it connect to HOST"),
	FLAG("secret", 0, DO, sandbox.secrets, "NAME=HOST",
	     "send $NAME to HOST for it, without showing it the value"),
	FLAG("publish", 0, DO, sandbox.publish, "PORT", "reach its PORT at localhost:PORT"),
	FLAG("host-port", 0, DO, sandbox.host_ports, "PORT", "let it reach your localhost:PORT"),
	FLAG("policy", 0, DO, sandbox.policy, "FILE", "apply the policy in FILE"),
	FLAG("timeout", 0, DO, sandbox.timeout, "TIME", "end it after TIME, such as 90s or 10m"),
	FLAG("memory", 0, DO, sandbox.memory, "SIZE", "limit its memory, as in 512m or 2g"),
	FLAG("cpus", 0, DO, sandbox.cpus, "N", "limit it to the time of N CPUs"),
	FLAG("pids", 0, DO, sandbox.pids, "N", "limit it to N processes and threads"),
	FLAG("rootfs", 0, DO, sandbox.rootfs, "DIR", "take the system's directories from DIR"),
	FLAG("vm", 0, DO, sandbox.vm, nullptr, "run it in a microVM"),
	FLAG("nested", 0, DO, sandbox.nested, nullptr, "let it make sandboxes, as Chromium does"),
	FLAG("discard", 0, DO, sandbox.discard, nullptr,
	     "keep its changes apart from the workspace"),
	FLAG("diff", 0, DO, diff, nullptr, "show the changes that --discard has kept apart"),
	FLAG("apply", 0, DO, apply, nullptr, "make those changes in the workspace"),
	FLAG("drop", 0, DO, drop, nullptr, "delete those changes"),
	{ nullptr },
};

/*
 * The runtime's image needs no seal: the only program that it executes inside is our own init, and
 * nothing else runs there until it has.
 */
const struct verb verb_do = {
	.name = "do",
	.operands = "-- COMMAND [ARGUMENT...]",
	.summary = "Run a command in a sandbox around the current directory",
	.max_operands = ANY_NUMBER,
	.flags = do_flags,
	.flags_size = sizeof(DO),
	.failure_status = SANDBOX_FAILED,
	.run = run_do,
};
