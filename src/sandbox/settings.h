/*
 * The caller's settings that a sandbox keeps: a short list of variables, and where pip and npm get
 * their packages and whom they trust. Credentials are left out of all of them.
 */
#pragma once

#include "sandbox/view.h"

struct settings {
	string_list env;
	string_list authorities; /* the PEM files that they name */
};

/* Writes the tools' files into the private home, and shows the authorities. */
[[nodiscard]] int settings_carry(struct view *view, struct settings *out);

/* Adds --env's values: NAME=VALUE, or NAME for the caller's value if there is one. */
[[nodiscard]] int settings_add_env(struct arena *arena, string_list given,
                                   struct settings *settings);

/* `text` with the user and password taken out of each HTTP URL in it. */
const char *settings_without_credentials(struct arena *arena, const char *text);
