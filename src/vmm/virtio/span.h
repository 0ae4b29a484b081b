/* Bytes that lie scattered over checked buffers, used up from the front. */
#pragma once

#include <sys/uio.h>

#include "base/macro.h"

struct span {
	struct iovec *items; /* the VMM's own array, which these functions change */
	size_t count;
	size_t size; /* of all the buffers */
};

/* Both copy `size` bytes and move past them. If the span is shorter they do nothing, and fail. */
[[nodiscard]] bool span_read(struct span *span, void *data, size_t size);
bool span_write(struct span *span, const void *data, size_t size);

/* Drops at most `size` bytes from the front. */
void span_skip(struct span *span, size_t size);

/* Drops everything after the first `size` bytes. */
void span_limit(struct span *span, size_t size);
