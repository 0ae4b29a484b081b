/*
 * The world that the doctor's sandbox starts in: a temporary directory with canary files, and a
 * network namespace in which every address leads to a canary server. Nothing real is within reach
 * of the trial, whether the sandbox holds or not.
 */
#pragma once

#include "base/fd.h"
#include "base/text.h"

enum stage_server {
	SERVER_LOOPBACK,
	SERVER_STRANGER,
	SERVER_ALLOWED,
	SERVER_UDP,
	SERVER_DNS,
	SERVER_UNIX,
	SERVER_COUNT
};

struct stage {
	struct arena *arena;
	const char *top, *token;
	int servers[SERVER_COUNT];
};

/* Moves the caller into the namespace for good. stage_close() follows, even after a failure. */
[[nodiscard]] int stage_open(struct arena *arena, struct stage *stage);
void stage_close(struct stage *stage);

/* Runs the canary program in `agentbox do FLAGS`. A failure's text has what it printed. */
[[nodiscard]] int stage_run(const struct stage *stage, string_list flags,
                            const char *const *arguments, const char **output);

bool stage_was_reached(const struct stage *stage, enum stage_server server);
bool stage_file_changed(const struct stage *stage, const char *name);
