/* The container's state, which a runtime writes to a hook's standard input. */
#pragma once

#include "base/json.h"

[[nodiscard]] int state_read(struct arena *arena, const struct json **out);

/* The text of a string or number in the state. Fails if there is none of that type. */
[[nodiscard]] int state_field(const struct json *state, const char *key, enum json_type type,
                              const char **out);
