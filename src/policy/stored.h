/*
 * A policy in its container's directory, as it was at create. Later verbs read it there, so a
 * change to the operator's files concerns only new containers.
 */
#pragma once

#include "container/container.h"
#include "policy/policy.h"

#define POLICY_FILE "policy.json"
#define PROFILE_FILE "seccomp.json"

/* For a container whose record has_policy. The policy lives in `arena`. */
[[nodiscard]] int stored_policy_load(struct arena *arena, const struct container *container,
                                     struct policy *out);

/* Reads the seccomp profile that a policy names, or with `stored` that container's copy of it. */
[[nodiscard]] int policy_load_profile(struct arena *arena, const struct policy *policy,
                                      const struct container *stored,
                                      const struct oci_seccomp **out);

[[nodiscard]] int stored_policy_save(struct container *container, const struct policy *policy,
                                     const struct oci_seccomp *profile);
