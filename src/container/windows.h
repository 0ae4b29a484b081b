/* The parts of the host's files that a config shows to its container: the root and each bind. */
#pragma once

#include "container/container.h"

struct window {
	const char *source;            /* on the host, with its links resolved */
	const char *destination;       /* inside */
	const struct oci_mount *later; /* the first mount that could lie over it */
	bool top_is_read_only, all_is_read_only;
};
typedef LIST(struct window) window_list;

window_list windows_of(struct container *container);

/* For a resolved `path` within the source. "ro" leaves the submounts of an rbind as they were. */
bool window_is_read_only(struct arena *arena, const struct window *window, const char *path);

/* Resolves the links in an absolute path of the host, whose last parts may not exist yet. */
const char *path_resolve(struct arena *arena, const char *path);
