/* The sandbox's own certificate authority. Its key is only in this process's memory. */
#pragma once

#include <openssl/ssl.h>

#include "base/macro.h"

/* Makes it, and writes its certificate to the bundle that the sandbox trusts. */
[[nodiscard]] int authority_create(int bundle);

/* Has `tls` present a certificate for `host`, which is a name or an address. */
[[nodiscard]] int authority_vouch(SSL *tls, const char *host, bool is_name);
