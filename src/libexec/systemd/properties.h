/*
 * Cgroup files as unit properties. At a reload, and whenever a property changes, systemd writes
 * its own idea of a unit's limits over the runtime's. These properties make the two agree.
 */
#pragma once

#include "libexec/systemd/manager.h"

/*
 * Appends to an open array of "(sv)". `settings` are "FILE=VALUE", and end with nullptr. `scope` is
 * the unit that they change, or nullptr for one that is being made.
 */
[[nodiscard]] int properties_append(sd_bus_message *message, const char *scope,
                                    char *const *settings);
