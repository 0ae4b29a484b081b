/* The audit log, for people. */
#pragma once

#include "base/macro.h"

struct audit_view {
	const char *id; /* of the one container to show, or nullptr. An engine's may be shortened */
	bool denied_only;
	bool follow; /* never returns, and carries on in the next file after a rotation */
};

/* Prints to standard output. A damaged line is reported and passed over. */
[[nodiscard]] int audit_view_print(const char *path, const struct audit_view *view);
