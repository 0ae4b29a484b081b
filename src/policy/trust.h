/*
 * The CAs that a sandbox trusts: a bundle in TRUST_DIRECTORY, which is mounted at TRUST_INSIDE, and
 * named in the variables that clients read. The image's own files stay as they are.
 */
#pragma once

#include "container/container.h"
#include "policy/policy.h"

#define TRUST_DIRECTORY "trust"
/* /dev is the one directory that is writable in every container, and part of no image. */
#define TRUST_INSIDE "/dev/agentbox"

bool trust_is_needed(const struct policy *policy);

/* The roots that the image trusts, or else the host's, and then the policy's extra CAs. */
[[nodiscard]] int trust_collect(struct container *container, const struct policy *policy,
                                string_list *out);

/* Reads one of a policy's extra CAs. */
[[nodiscard]] int trust_read_extra(struct arena *arena, const char *path, const char **out);

/* Writes the bundle. Returns a descriptor at the place for the gateway's own CA. */
[[nodiscard]] int trust_write(const struct container *container, string_list certificates);

void trust_set_variables(struct arena *arena, struct oci_process *process);
