/* The two TLS sessions of an inspected connection. The caller frees `*out`, even on failure. */
#pragma once

#include <openssl/ssl.h>

#include "gateway/connection.h"

/* Before the jail closes, and only if the policy ends TLS. It takes over `bundle`. */
[[nodiscard]] int tls_init(int bundle);

[[nodiscard]] int tls_as_server(const struct connection *connection, SSL **out);

/* Its handshake succeeds only if the host's roots or an extra CA vouch for the target. */
[[nodiscard]] int tls_as_client(const struct connection *connection, SSL **out);

/* Fails with OpenSSL's reason. */
int tls_fail(const char *action);
