/*
 * A cgroup that systemd makes and owns, as a transient scope. The talking is left to a helper
 * program, so that other containers do not pay for loading sd-bus.
 */
#pragma once

#include "cgroup/settings.h"

/* Names the unit from a cgroupsPath of the form "SLICE:PREFIX:NAME". */
[[nodiscard]] int systemd_name_unit(struct arena *arena, struct cgroup *cgroup,
                                    const char *cgroups_path, const char *id, const char **slice);

/* systemd is told the settings only so that it does not undo them when it reloads. */
[[nodiscard]] int systemd_start(const struct cgroup *cgroup, const char *slice, pid_t pid,
                                setting_list settings);
[[nodiscard]] int systemd_update(const struct cgroup *cgroup, setting_list settings);

/* For a user whose own processes are outside the part of the tree that is delegated to them. */
[[nodiscard]] int systemd_attach(const struct cgroup *cgroup, const char *subgroup, pid_t pid);

[[nodiscard]] int systemd_stop(const struct cgroup *cgroup);
