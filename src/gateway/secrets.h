/* Puts real values into requests, and remembers what to mask in responses. */
#pragma once

#include "gateway/wire/http.h"

bool secrets_apply_to(const struct target *target);

/*
 * Replaces the placeholders of the target's secrets in the request's headers, also inside Basic
 * credentials, and lists the variables of those that it found. Without `swap` it only makes sure
 * that their present values are masked.
 */
[[nodiscard]] int secrets_apply(struct http_reader *request, const struct target *target, bool swap,
                                string_list *used);

/* The value for Proxy-Authorization, or nullptr if the proxy needs none. */
[[nodiscard]] int secrets_proxy_login(struct arena *arena, const char **out);

/*
 * The recent values of the target's secrets, as a server is likely to echo them. No other secret's:
 * a server can tell from what is held back whether it has guessed the start of a pattern.
 */
string_list secrets_patterns(struct arena *arena, const struct target *target);
