/* A container's first process, from the clone to its program. */
#pragma once

#include "container/launch.h"
#include "container/namespaces.h"

struct init {
	struct launch launch; /* first, so that the steps can find the rest */
	const struct create_options *options;
	struct joined_namespaces joined;
	int start_socket;  /* listening, or -1 if the creator will start it */
	int inner_network; /* in the process: the namespace that it moves to at start, or -1 */
	/* An ordinary user has nothing to do outside first, and so is spared the go-between. */
	bool born_in_user_namespace;
};

/* The child's half of the steps. The runtime's half, `serve`, is left to the caller. */
struct launch_steps init_steps(const struct init *init);
