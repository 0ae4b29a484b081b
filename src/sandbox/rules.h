/* A sandbox's policy: its file, the flags that add to that, and the caller's proxy. */
#pragma once

#include "policy/policy.h"
#include "sandbox/project.h"
#include "sandbox/sandbox.h"
#include "sandbox/settings.h"

struct rules {
	struct policy policy;
	LIST(int) held; /* memory files, in which the gateway finds what must reach no disk */
	off_t audit_start;
};

void rules_close(struct rules *rules);
#define autorules [[gnu::cleanup(rules_close)]]

[[nodiscard]] int rules_build(const struct project *project, const struct sandbox_options *options,
                              struct rules *out);

/* Has the gateway trust the caller's authorities, and log to `audit` if the policy has no log. */
void rules_complete(struct arena *arena, struct rules *rules, struct settings *settings,
                    const char *audit);

/* denials.c: warns of what container `id` was denied, and returns whether it timed out. */
bool rules_report(struct arena *arena, const struct rules *rules, const char *id);
