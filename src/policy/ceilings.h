/* A policy's limits, as ceilings on what an engine asks for. */
#pragma once

#include "oci/config.h"
#include "policy/policy.h"

/* Lowers each limit that is above its ceiling, and sets those that are missing. */
[[nodiscard]] int ceilings_apply(struct arena *arena, const struct policy_limits *ceilings,
                                 struct oci_config *config);

/* The same for an update, where what is missing stays as it is. */
[[nodiscard]] int ceilings_apply_to_update(const struct policy_limits *ceilings,
                                           const struct oci_config *config,
                                           struct oci_resources *update);
