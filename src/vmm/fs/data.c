/* The contents of files. Data moves between the host's file and the guest's pages with no copy. */
#include <sys/param.h>

#include "base/fd.h"
#include "vmm/control.h"
#include "vmm/fs/operations.h"

enum {
	/* So that one request does not keep the others waiting for long. */
	MAX_COPY = 64 << 20,
};

int fs_read(struct fs_request *request)
{
	const struct fuse_read_in *in = request->in;
	struct iovec *slice = request->server->slice;
	size_t done = 0;
	int fd;

	if (in->size > request->room || in->size > FS_MAX_DATA ||
	    in->offset > (uint64_t)INT64_MAX - in->size)
		return -EINVAL;
	fd = fs_node_readable(request->nodes, request->node);
	TRY(fd);
	/* The guest takes a short reply for the end of the file, which a short read need not be. */
	while (done < in->size) {
		const int count =
			fs_buffers_slice(request->writable, sizeof(struct fuse_out_header) + done,
		                         in->size - done, slice);
		const int size = fs_result(preadv(fd, slice, count, (off_t)(in->offset + done)));

		TRY(size);
		if (size == 0)
			break;
		done += (size_t)size;
	}
	return (int)done;
}

static int reply_written(struct fs_request *request, ssize_t size)
{
	struct fuse_write_out *out = request->out;

	TRY(fs_result(size));
	*out = (struct fuse_write_out){ .size = (uint32_t)size };
	return sizeof(*out);
}

int fs_write(struct fs_request *request)
{
	const struct fuse_write_in *in = request->in;
	const size_t start = sizeof(request->header) + sizeof(*in);
	/* The host may have appended since the guest saw the size. Mapped pages stay in place. */
	const bool append = (in->flags & O_APPEND) && !(in->write_flags & FUSE_WRITE_CACHE);
	struct iovec *slice = request->server->slice;
	autoclose int fd = -1;
	int count;

	if (in->size > request->header.len - start || in->size > FS_MAX_DATA)
		return -EINVAL;
	fd = fs_node_open_writable(request->nodes, request->node, append ? O_APPEND : 0);
	TRY(fd);
	if (in->write_flags & FUSE_WRITE_KILL_SUIDGID)
		TRY(fs_clear_setid(request->nodes, request->node));
	count = fs_buffers_slice(request->readable, start, in->size, slice);
	return reply_written(request, pwritev(fd, slice, count, (off_t)in->offset));
}

int fs_fsync(struct fs_request *request)
{
	const struct fuse_fsync_in *in = request->in;
	const int fd = fs_node_readable(request->nodes, request->node);

	TRY(fd);
	return fs_result(in->fsync_flags & FUSE_FSYNC_FDATASYNC ? fdatasync(fd) : fsync(fd));
}

static bool is_mount_root(const struct fs_node *node)
{
	return node == node->share ||
	       (node->parent && node->parent->identity.mount != node->identity.mount);
}

/* The guest has one superblock for all of the host's mounts. */
int fs_syncfs(struct fs_request *request)
{
	struct fs_nodes *nodes = request->nodes;
	int result = 0;

	if (request->header.gid == VMM_GID_NO_DISK)
		return 0;
	for (uint32_t i = 0; i < nodes->capacity; i++) {
		struct fs_node *node = nodes->slots[i].node;
		int fd;

		if (!node || !is_mount_root(node))
			continue;
		nodes->request++; /* lets go of the previous descriptor */
		fd = fs_node_readable(nodes, node);
		if (fd >= 0 && syncfs(fd) < 0)
			result = -errno;
	}
	return result;
}

int fs_fallocate(struct fs_request *request)
{
	const struct fuse_fallocate_in *in = request->in;
	autoclose int fd = fs_node_open_writable(request->nodes, request->node, 0);

	TRY(fd);
	return fs_result(fallocate(fd, (int)in->mode, (off_t)in->offset, (off_t)in->length));
}

int fs_lseek(struct fs_request *request)
{
	const struct fuse_lseek_in *in = request->in;
	struct fuse_lseek_out *out = request->out;
	const int fd = fs_node_readable(request->nodes, request->node);
	off_t offset;

	TRY(fd);
	if (in->whence != SEEK_DATA && in->whence != SEEK_HOLE)
		return -EINVAL;
	offset = lseek(fd, (off_t)in->offset, (int)in->whence);
	if (offset < 0)
		return -errno;
	out->offset = (uint64_t)offset;
	return sizeof(*out);
}

int fs_copy_file_range(struct fs_request *request)
{
	const struct fuse_copy_file_range_in *in = request->in;
	struct fs_node *target = fs_node_by_id(request->nodes, in->nodeid_out);
	const int from = fs_node_readable(request->nodes, request->node);
	off_t from_offset = (off_t)in->off_in;
	off_t to_offset = (off_t)in->off_out;
	autoclose int to = -1;

	TRY(from);
	if (!target)
		return -ESTALE;
	to = fs_node_open_writable(request->nodes, target, 0);
	TRY(to);
	return reply_written(request, copy_file_range(from, &from_offset, to, &to_offset,
	                                              MIN(in->len, MAX_COPY), 0));
}
