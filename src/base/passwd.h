/* The text of an /etc/passwd. NSS is no use here: it would load libraries, perhaps an image's. */
#pragma once

#include <stdint.h>

#include "base/fd.h"

enum {
	PASSWD_MAX_SIZE = 16 << 20
};
enum passwd_field {
	PASSWD_NAME = 0,
	PASSWD_UID = 2,
	PASSWD_HOME = 5
};

/* That field of the first entry for `uid`, or nullptr if it is missing or empty. */
const char *passwd_field(struct arena *arena, struct buffer passwd, uint32_t uid,
                         enum passwd_field wanted);
