/* What a container has used, in the JSON of runc's events. */
#pragma once

#include "base/json_writer.h"
#include "cgroup/cgroup.h"

/* Writes members into the object that is open in `out`. What the kernel does not count is 0. */
[[nodiscard]] int stats_write(struct json_writer *out, const struct cgroup *cgroup);

/* The number after the word `key` in a cgroup file, or at its start if `key` is empty; else 0. */
uint64_t stats_number(const char *text, const char *key);
