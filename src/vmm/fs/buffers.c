#include "vmm/fs/buffers.h"

#include <string.h>
#include <sys/param.h>

struct range {
	struct fs_buffers rest;
	size_t offset;
	size_t size;
};

static bool next_piece(struct range *range, struct iovec *piece)
{
	while (range->size > 0 && range->rest.count > 0) {
		const struct iovec *part = range->rest.parts++;

		range->rest.count--;
		if (range->offset >= part->iov_len) {
			range->offset -= part->iov_len;
			continue;
		}
		piece->iov_base = (char *)part->iov_base + range->offset;
		piece->iov_len = MIN(part->iov_len - range->offset, range->size);
		range->offset = 0;
		range->size -= piece->iov_len;
		return true;
	}
	return false;
}

size_t fs_buffers_size(struct fs_buffers buffers)
{
	size_t size = 0;

	for (size_t i = 0; i < buffers.count; i++)
		size += buffers.parts[i].iov_len;
	return size;
}

void fs_buffers_read(struct fs_buffers buffers, size_t offset, void *data, size_t size)
{
	struct range range = { buffers, offset, size };

	for (struct iovec piece; next_piece(&range, &piece);)
		data = mempcpy(data, piece.iov_base, piece.iov_len);
}

void fs_buffers_write(struct fs_buffers buffers, size_t offset, const void *data, size_t size)
{
	struct range range = { buffers, offset, size };
	const char *next = data;

	for (struct iovec piece; next_piece(&range, &piece); next += piece.iov_len)
		memcpy(piece.iov_base, next, piece.iov_len);
}

int fs_buffers_slice(struct fs_buffers buffers, size_t offset, size_t size, struct iovec *slice)
{
	struct range range = { buffers, offset, size };
	int count = 0;

	while (next_piece(&range, &slice[count]))
		count++;
	return count;
}
