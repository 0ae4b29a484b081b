/*
 * The container engines that agentbox registers with. Each turns the text of its configuration
 * into the text that names a given list of runtimes; registration.h does the reading and writing.
 */
#pragma once

#include "base/fd.h"
#include "base/text.h"

/* Beside an engine's file: the links through which it calls agentbox by a policy's name. */
#define LINK_DIRECTORY "agentbox-links"

struct runtime {
	const char *name, *path;
	const char *policy; /* the file that its name selects, or nullptr */
};
typedef LIST(struct runtime) runtime_list;

struct engine_edit {
	struct arena *arena;
	const char *file;
	struct buffer old;     /* with no data if there is no such file */
	runtime_list runtimes; /* empty to uninstall */
};

struct engine {
	const char *name, *program;
	const char *system_file;
	const char
		*user_file; /* under $XDG_CONFIG_HOME, for the engine's rootless mode; or nullptr */
	const char *reload; /* systemctl's arguments, or nullptr if there is no daemon */
	const char *usage;
	/* Keeps every other setting, or fails. `*text` is nullptr if there should be no file. */
	int (*edit)(const struct engine_edit *edit, const char **text);
};

extern const struct engine engine_containerd, engine_docker, engine_podman;

/* "agentbox", or "agentbox-" and more. */
static inline bool is_runtime_name(const char *name)
{
	return streq(name, "agentbox") || text_after(name, "agentbox-");
}

static inline bool runtimes_include(runtime_list runtimes, const char *name)
{
	FOREACH (runtime, runtimes)
		if (streq(runtime->name, name))
			return true;
	return false;
}
