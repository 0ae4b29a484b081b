/* A sandbox as an OCI config. */
#pragma once

#include "container/container.h"
#include "sandbox/view.h"

struct sandbox_config {
	const struct view *view;
	const char *root;
	string_list args, env;
	bool nested;
	bool terminal;
	bool has_gateway; /* which brings a network namespace of its own */
};

/* As container_plan(), with this for the config. */
[[nodiscard]] int sandbox_config_plan(const struct sandbox_config *config,
                                      struct container *container, const char *state_root,
                                      const char *id, struct create_options *options);
