/*
 * The audit lines that a sandbox causes. It has a budget of bytes for each day. Past that, lines
 * are only counted, by host and verdict, and the totals are written when the day or the sandbox
 * ends.
 */
#pragma once

#include "policy/match.h"

/* All but `event` and `host` may be zero. */
struct journal_entry {
	const char *event, *host;
	uint16_t port;
	const struct verdict *verdict;
	const char *address, *method, *path, *error;
	string_list secrets;
	const struct traffic {
		uint64_t sent, received; /* by the sandbox */
	} *traffic;
};

/* A negative `log` is no log. A line that cannot be written ends the container. */
void journal_open(int log);
void journal_add(const struct journal_entry *entry);
void journal_flush(void);
