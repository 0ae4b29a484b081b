/* AppArmor profiles and SELinux labels. */
#pragma once

#include "oci/process.h"

bool label_selinux_is_enabled(void);

/* Fails if the process asks for a security module that the host does not run. */
[[nodiscard]] int label_check(const struct oci_process *process);

/* Has the next execve, by the caller or any child, take the process's profile and label. */
[[nodiscard]] int label_apply(int proc, const struct oci_process *process);

/* The same for keyrings that the caller makes. */
[[nodiscard]] int label_apply_to_keys(int proc, const struct oci_process *process);
