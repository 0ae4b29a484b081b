/* Whether a container's mounts would let it at a file of the host. In doubt, they would. */
#pragma once

#include "container/windows.h"

enum exposure_flags {
	EXPOSED_TO_READ = 1 << 0,
	EXPOSED_TO_WRITE = 1 << 1,
	/* It could make the path lead elsewhere, by changing a directory or a link on the way. */
	EXPOSED_TO_REDIRECT = 1 << 2,
};

struct exposure {
	struct container *container;
	bool is_vm;
	bool may_unmount; /* then no cover and no read-only flag counts */
	window_list windows;
};

/* Fails if `path`, which may be nullptr, is exposed in one of those `ways`. `what` describes it. */
[[nodiscard]] int exposure_check(const struct exposure *exposure, const char *what,
                                 const char *path, unsigned ways);
