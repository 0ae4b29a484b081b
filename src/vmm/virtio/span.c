#include "vmm/virtio/span.h"

#include <string.h>
#include <sys/param.h>

/* Cuts at most `size` bytes off the first buffer, and returns them. */
static struct iovec take(struct span *span, size_t size)
{
	struct iovec *const first = span->items;
	const struct iovec piece = { first->iov_base, MIN(size, first->iov_len) };

	first->iov_base = (char *)first->iov_base + piece.iov_len;
	first->iov_len -= piece.iov_len;
	span->size -= piece.iov_len;
	if (first->iov_len == 0) {
		span->items++;
		span->count--;
	}
	return piece;
}

bool span_read(struct span *span, void *data, size_t size)
{
	if (size > span->size)
		return false;
	for (size_t done = 0; done < size;) {
		const struct iovec piece = take(span, size - done);

		memcpy((char *)data + done, piece.iov_base, piece.iov_len);
		done += piece.iov_len;
	}
	return true;
}

bool span_write(struct span *span, const void *data, size_t size)
{
	if (size > span->size)
		return false;
	for (size_t done = 0; done < size;) {
		const struct iovec piece = take(span, size - done);

		memcpy(piece.iov_base, (const char *)data + done, piece.iov_len);
		done += piece.iov_len;
	}
	return true;
}

void span_skip(struct span *span, size_t size)
{
	while (size > 0 && span->size > 0)
		size -= take(span, size).iov_len;
}

void span_limit(struct span *span, size_t size)
{
	while (span->size > size) {
		struct iovec *const last = &span->items[span->count - 1];
		const size_t cut = MIN(last->iov_len, span->size - size);

		last->iov_len -= cut;
		span->size -= cut;
		if (last->iov_len == 0)
			span->count--;
	}
}
