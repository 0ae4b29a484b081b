#include "base/error.h"
#include "cli/flags.h"
#include "setup/host.h"
#include "setup/trial.h"

struct doctor_flags {
	const char *format, *policy;
	bool sandbox;
};

static int doctor(const struct invocation *call)
{
	const struct doctor_flags *flags = call->flags;
	const int wants_json = flag_wants_json(flags->format);
	struct findings findings = { call->arena };

	TRY(wants_json);
	if (flags->policy && !flags->sandbox)
		return fail(EINVAL, "--policy needs --sandbox");
	if (flags->sandbox) {
		TRY(trial_run(&findings, flags->policy ? flags->policy : call->policy));
	} else {
		host_examine(&findings);
		trial_check_gateway(&findings);
	}
	if (wants_json)
		findings_print_json(&findings);
	else
		findings_print(&findings);
	return findings_passed(&findings) ? EXIT_SUCCESS : EXIT_FAILURE;
}

static const struct flag doctor_flags[] = {
	FLAG("format", 'f', struct doctor_flags, format, "FORMAT", "table (the default) or json"),
	FLAG("sandbox", 0, struct doctor_flags, sandbox, nullptr,
	     "start a sandbox, and try to get out of it"),
	FLAG("policy", 0, struct doctor_flags, policy, "FILE",
	     "start that sandbox under this policy"),
	{ nullptr },
};

const struct verb verb_doctor = {
	.name = "doctor",
	.operands = "",
	.summary = "Say what this host can do, and how to remedy each lack",
	.flags = doctor_flags,
	.flags_size = sizeof(struct doctor_flags),
	.run = doctor,
};
