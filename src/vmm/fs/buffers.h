/* One direction of a request: bytes in guest memory, cut at arbitrary places. */
#pragma once

#include <stddef.h>
#include <sys/uio.h>

struct fs_buffers {
	const struct iovec *parts;
	size_t count;
};

size_t fs_buffers_size(struct fs_buffers buffers);

/* These stop at the buffers' end. Callers check the size first. */
void fs_buffers_read(struct fs_buffers buffers, size_t offset, void *data, size_t size);
void fs_buffers_write(struct fs_buffers buffers, size_t offset, const void *data, size_t size);

/* Describes a range in `slice`, which has room for every part, and returns its count. */
int fs_buffers_slice(struct fs_buffers buffers, size_t offset, size_t size, struct iovec *slice);
