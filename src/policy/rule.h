/* Rules as JSON: a string, or for an allow list also an object. */
#pragma once

#include "policy/policy.h"

extern const struct schema plain_rule_schema, allow_rule_schema;

static inline bool rule_limits_requests(const struct rule *rule)
{
	return rule->methods.count > 0 || rule->paths.count > 0;
}
