/* Tells from a client's first bytes what it speaks, and for TLS which server it asks for. */
#pragma once

#include "policy/match.h"

enum {
	GREETING_MAX_SIZE = 20 << 10
};

enum greeting {
	GREETING_INCOMPLETE, /* never for GREETING_MAX_SIZE bytes or more */
	GREETING_TLS,
	GREETING_BAD_TLS,
	GREETING_HTTP, /* version 1 */
	GREETING_OTHER,
};

/* `name` is the ClientHello's, after host_name_clean(), or else empty. */
enum greeting greeting_read(const uint8_t *data, size_t size,
                            char name[static POLICY_MAX_NAME + 1]);
