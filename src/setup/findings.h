/* What `agentbox doctor` has found, and its two forms of output. */
#pragma once

#include "base/memory.h"
#include "base/text.h"

enum finding_status {
	FINDING_OK,
	FINDING_LACKING, /* something optional is unavailable, or was not asked for */
	FINDING_FAILED,
};

struct finding {
	const char *name;
	enum finding_status status;
	const char *detail;
	const char *remedy; /* nullptr if all is well */
};

struct findings {
	struct arena *arena;
	LIST(struct finding) list;
};

/* Copies the texts, so one may be error_text(). */
void findings_add(struct findings *findings, struct finding finding);

bool findings_passed(const struct findings *findings);
void findings_print(const struct findings *findings);
void findings_print_json(const struct findings *findings);
