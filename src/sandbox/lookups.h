/*
 * A sandbox with no network has no gateway to say what it was denied. So its init takes the name
 * server's place on the loopback, answers that no name exists, and notes which were asked for.
 */
#pragma once

#include <stddef.h>

enum {
	LOOKUPS_MAX_NAMES = 20,
	LOOKUPS_NAME_SIZE = 256
};

struct lookups {
	int socket; /* negative where the port is not open to us: the gateway has it */
	size_t count;
	char names[LOOKUPS_MAX_NAMES][LOOKUPS_NAME_SIZE];
};

/* A query raises SIGIO. */
void lookups_listen(struct lookups *lookups);
void lookups_answer(struct lookups *lookups);
void lookups_report(const struct lookups *lookups);
