/* Directory listings. The offsets are the host's own, so the server remembers no position. */
#include <dirent.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "vmm/fs/operations.h"

struct listing {
	struct fs_request *request;
	bool plus; /* each name comes with what a lookup would say */
	size_t size;
	size_t limit;
};

static struct listing start_listing(struct fs_request *request)
{
	const struct fuse_read_in *in = request->in;

	return (struct listing){
		.request = request,
		.plus = request->header.opcode == FUSE_READDIRPLUS,
		.limit = MIN(MIN(in->size, request->room), FS_MAX_REPLY),
	};
}

/* Returns false if there is no room. */
static bool add(struct listing *listing, const char *name, uint64_t inode, unsigned type,
                uint64_t next)
{
	struct fs_request *request = listing->request;
	const size_t length = strlen(name);
	const size_t prefix = listing->plus ? sizeof(struct fuse_entry_out) : 0;
	const size_t size = prefix + FUSE_DIRENT_ALIGN(FUSE_NAME_OFFSET + length);
	char *record = (char *)request->out + listing->size;
	struct fuse_entry_out *entry = (void *)record;
	struct fuse_dirent *dirent = (void *)(record + prefix);

	if (size > listing->limit - listing->size)
		return false;
	memset(record, 0, size);
	/*
	 * A volume's files are held, as by a lookup, since the host may replace them at any time.
	 * If this fails the name is listed alone, and the guest's own lookup gets the error.
	 */
	if (listing->plus && request->node && fs_is_component(name) &&
	    fs_enter(request, name, request->node->zone == FS_ZONE_VOLUME, entry) >= 0) {
		inode = entry->attr.ino;
		type = IFTODT(entry->attr.mode);
	}
	dirent->ino = inode;
	dirent->off = next;
	dirent->namelen = (uint32_t)length;
	dirent->type = type;
	memcpy(dirent->name, name, length);
	listing->size += size;
	return true;
}

static bool add_batch(struct listing *listing, const char *batch, size_t size)
{
	const struct fs_request *request = listing->request;

	for (size_t offset = 0; offset < size;) {
		const struct dirent64 *found = (const void *)(batch + offset);
		const uint64_t inode = fs_inode_number(
			request->server, request->node->identity.device, found->d_ino);

		if (!add(listing, found->d_name, inode, found->d_type, (uint64_t)found->d_off))
			return false;
		offset += found->d_reclen;
	}
	return true;
}

int fs_readdir(struct fs_request *request)
{
	const struct fuse_read_in *in = request->in;
	struct listing listing = start_listing(request);
	/* About what fills the guest's page, since the rest is read again. */
	alignas(struct dirent64) char batch[1024 + sizeof(struct dirent64)];
	int size;
	int fd;

	if (!S_ISDIR(request->node->type))
		return -ENOTDIR;
	fd = fs_node_readable(request->nodes, request->node);
	TRY(fd);
	if (lseek(fd, (off_t)in->offset, SEEK_SET) < 0)
		return -errno;
	do
		size = fs_result(getdents64(fd, batch, sizeof(batch) - sizeof(struct dirent64)));
	while (size > 0 && add_batch(&listing, batch, (size_t)size));
	/* References were counted for what is in the reply, so an error must not replace it. */
	return size < 0 && listing.size == 0 ? size : (int)listing.size;
}

int fs_root_readdir(struct fs_request *request)
{
	static const char *const dots[] = { ".", ".." };
	const struct fuse_read_in *in = request->in;
	struct fs_server *server = request->server;
	struct listing listing = start_listing(request);
	uint64_t next = in->offset;

	for (; next < ARRAY_SIZE(dots); next++)
		if (!add(&listing, dots[next], FS_ROOT_INODE, DT_DIR, next + 1))
			return (int)listing.size;
	for (; next - ARRAY_SIZE(dots) < server->share_count; next++) {
		const struct fs_share *share = &server->shares[next - ARRAY_SIZE(dots)];
		const struct fs_identity *file = &share->root->identity;

		if (!add(&listing, share->name, fs_inode_number(server, file->device, file->inode),
		         IFTODT((unsigned)share->root->type), next + 1))
			break;
	}
	return (int)listing.size;
}
