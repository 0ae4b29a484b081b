/* A process's variables, and the program that its first argument names. */
#pragma once

#include "oci/process.h"

/* Each name once, with its last value; and HOME from the container's /etc/passwd if it is unset. */
string_list environment_build(struct arena *arena, int root, const struct oci_process *process);

/* Engines choose the exit status 126 or 127 by the wording of these errors, which is runc's. */
[[nodiscard]] int environment_find_program(struct arena *arena, string_list env, const char *name,
                                           const char **out);

/* What follows `prefix`, such as "HOME=", in the last entry that has it; or nullptr. */
const char *environment_value(string_list env, const char *prefix);
