/* Files that hold a secret. They are read at each use, so a new value takes effect at once. */
#pragma once

#include "gateway/link.h"
#include "policy/policy.h"

/* The value is one line, without a byte-order mark or space around it. No error quotes it. */
[[nodiscard]] int secret_file_read(const char *path, char out[static MAX_SECRET_SIZE + 1]);

/*
 * A path such as /proc/PID/fd/N cannot be followed from another user namespace, so this opens those
 * now and has the policy name the monitor's own descriptors.
 */
void secret_files_pin(struct arena *arena, struct policy *policy);

/* Reads all of a policy's, the proxy's login too, to fail before a container starts. */
[[nodiscard]] int secret_files_check(const struct policy *policy);
