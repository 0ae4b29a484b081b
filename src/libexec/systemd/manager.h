/* Calls to systemd's manager. A failure's text is systemd's own. */
#pragma once

#include <systemd/sd-bus.h>

#include "base/macro.h"

#define autobus [[gnu::cleanup(sd_bus_flush_close_unrefp)]]
#define automessage [[gnu::cleanup(sd_bus_message_unrefp)]]

[[nodiscard]] int manager_connect(bool user, sd_bus **out);

/* Starts a call of `method` with its first arguments, as for sd_bus_message_append(). */
[[nodiscard]] int manager_prepare(sd_bus *bus, sd_bus_message **out, const char *method,
                                  const char *types, ...);

/* Passes on what an sd_bus_message function returned, and gives a failure its text. */
[[nodiscard]] int message_built(int result);

/* Appends a property of that D-Bus type, with the values that follow. */
#define message_put_property(message, name, type, ...)                                             \
	message_built(sd_bus_message_append((message), "(sv)", (name), (type), __VA_ARGS__))

/* Both fail with ENOENT for a unit that does not exist, and EEXIST for one that should not. */
[[nodiscard]] int manager_call(sd_bus_message *call);
/* Waits for the job that the call returns. */
[[nodiscard]] int manager_call_and_wait(sd_bus_message *call);

/* Reads a scope's property of type "t". */
[[nodiscard]] int manager_get_number(sd_bus *bus, const char *scope, const char *name,
                                     uint64_t *out);

/* Whether this systemd's scopes have that property. Distributions backport some. */
bool manager_has_property(sd_bus *bus, const char *name);

/* systemd's version, or 0 if it does not say. */
unsigned long manager_version(sd_bus *bus);
