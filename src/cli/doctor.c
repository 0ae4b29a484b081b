#include "base/error.h"
#include "cli/flags.h"
#include "setup/host.h"

struct doctor_flags {
	const char *format;
};

static int doctor(const struct invocation *call)
{
	const struct doctor_flags *flags = call->flags;
	const int wants_json = flag_wants_json(flags->format);
	struct findings findings = { call->arena };

	TRY(wants_json);
	host_examine(&findings);
	if (wants_json)
		findings_print_json(&findings);
	else
		findings_print(&findings);
	return findings_passed(&findings) ? EXIT_SUCCESS : EXIT_FAILURE;
}

static const struct flag doctor_flags[] = {
	FLAG("format", 'f', struct doctor_flags, format, "FORMAT", "table (the default) or json"),
	{ NULL },
};

const struct verb verb_doctor = {
	.name = "doctor",
	.operands = "",
	.summary = "Say what this host can do, and how to remedy each lack",
	.flags = doctor_flags,
	.flags_size = sizeof(struct doctor_flags),
	.run = doctor,
};
