/* The seccomp profiles that a policy needs for its own sake, outside a microVM. */
#pragma once

#include "oci/seccomp.h"
#include "policy/policy.h"

/* Appends those for this policy's `network` and `limits`. They allow every other call. */
[[nodiscard]] int guards_add(struct arena *arena, const struct policy *policy,
                             oci_seccomp_list *profiles);
