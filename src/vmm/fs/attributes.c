/* What the guest is told about a file, for how long it may believe it, and changes to it. */
#include <sys/statfs.h>
#include <sys/sysmacros.h>
#include <time.h>

#include "base/fd.h"
#include "vmm/fs/operations.h"

enum {
	NANOSECONDS = 1000 * 1000 * 1000,
	RANGE_BITS = 48,
};

/*
 * virtio-fs cannot tell the guest of a change, so the guest has to ask again. That costs one round
 * trip for each file in use; pages, listings and links stay cached for as long as the answer is
 * the same. Engines copy files into a running container's root, so even an image gets the long
 * time only for its libraries, which is where programs look most when they start.
 */
static void set_lifetime(const struct fs_node *node, uint64_t *seconds, uint32_t *nanoseconds)
{
	*seconds = node->zone == FS_ZONE_LIBRARY ? 60 : 0;
	*nanoseconds = node->zone == FS_ZONE_LIBRARY ? 0 : NANOSECONDS / 10 * 9;
}

/*
 * The guest sees one device, so the host's devices are told apart in the top bits of the inode
 * number. The first one's files keep their numbers, which suits 32-bit programs.
 */
uint64_t fs_inode_number(struct fs_server *server, uint64_t device, uint64_t inode)
{
	const struct fs_inode_range range = { device, inode >> RANGE_BITS };
	const size_t limit = ARRAY_SIZE(server->ranges);
	uint64_t index = 0;

	while (index < server->range_count && (server->ranges[index].device != range.device ||
	                                       server->ranges[index].high_bits != range.high_bits))
		index++;
	if (index == limit) /* a file system whose numbers are hashes */
		index += (device * 31 + range.high_bits) % (UINT16_MAX - limit);
	else if (index == server->range_count)
		server->ranges[server->range_count++] = range;
	return index << RANGE_BITS | (inode & (((uint64_t)1 << RANGE_BITS) - 1));
}

/*
 * The guest keeps a listing until the directory's mtime changes, and a second change within one
 * tick of the host's clock would not change it. So a time is off by a nanosecond during its tick.
 */
static uint32_t mtime_nanoseconds(const struct statx *status)
{
	const struct statx_timestamp mtime = status->stx_mtime;
	struct timespec now;

	if (S_ISDIR(status->stx_mode) && clock_gettime(CLOCK_REALTIME_COARSE, &now) == 0 &&
	    mtime.tv_sec == now.tv_sec && mtime.tv_nsec >= now.tv_nsec)
		return mtime.tv_nsec ^ 1;
	return mtime.tv_nsec;
}

static struct fuse_attr describe(struct fs_server *server, const struct fs_node *node,
                                 const struct statx *status)
{
	return (struct fuse_attr){
		.ino = fs_inode_number(server, node->identity.device, status->stx_ino),
		.size = status->stx_size,
		.blocks = status->stx_blocks,
		.atime = (uint64_t)status->stx_atime.tv_sec,
		.mtime = (uint64_t)status->stx_mtime.tv_sec,
		.ctime = (uint64_t)status->stx_ctime.tv_sec,
		.atimensec = status->stx_atime.tv_nsec,
		.mtimensec = mtime_nanoseconds(status),
		.ctimensec = status->stx_ctime.tv_nsec,
		.mode = status->stx_mode,
		.nlink = status->stx_nlink,
		.uid = status->stx_uid,
		.gid = status->stx_gid,
		.rdev = (uint32_t)makedev(status->stx_rdev_major, status->stx_rdev_minor),
		.blksize = status->stx_blksize,
	};
}

void fs_describe_entry(struct fs_server *server, const struct fs_node *node,
                       const struct statx *status, struct fuse_entry_out *entry)
{
	*entry = (struct fuse_entry_out){
		.nodeid = node->id,
		.attr = describe(server, node, status),
	};
	set_lifetime(node, &entry->entry_valid, &entry->entry_valid_nsec);
	set_lifetime(node, &entry->attr_valid, &entry->attr_valid_nsec);
}

void fs_describe_absence(const struct fs_node *parent, struct fuse_entry_out *entry)
{
	*entry = (struct fuse_entry_out){};
	set_lifetime(parent, &entry->entry_valid, &entry->entry_valid_nsec);
}

int fs_getattr(struct fs_request *request)
{
	struct fuse_attr_out *out = request->out;
	struct statx status;

	TRY(fs_node_stat(request->nodes, request->node, &status));
	*out = (struct fuse_attr_out){ .attr = describe(request->server, request->node, &status) };
	set_lifetime(request->node, &out->attr_valid, &out->attr_valid_nsec);
	return sizeof(*out);
}

static int set_mode(const struct fs_node *node, mode_t mode)
{
	if (S_ISLNK(node->type))
		return -EOPNOTSUPP;
	return fs_result(fchmodat(AT_FDCWD, fs_path_of(node->fd).text, mode & ALLPERMS, 0));
}

/* The host's kernel leaves these bits alone, because the server has CAP_FSETID. */
int fs_clear_setid(struct fs_nodes *nodes, struct fs_node *node)
{
	struct statx status;
	mode_t bits;

	TRY(fs_node_stat(nodes, node, &status));
	bits = status.stx_mode & (status.stx_mode & S_IXGRP ? S_ISUID | S_ISGID : S_ISUID);
	return bits && S_ISREG(node->type) ? set_mode(node, status.stx_mode & ~bits) : 0;
}

static int set_size(struct fs_request *request, uint64_t size)
{
	autoclose int fd = fs_node_open_writable(request->nodes, request->node, 0);

	TRY(fd);
	return fs_result(ftruncate(fd, (off_t)size));
}

static struct timespec time_to_set(bool set, bool now, uint64_t seconds, uint32_t nanoseconds)
{
	if (!set || now)
		return (struct timespec){ .tv_nsec = set ? UTIME_NOW : UTIME_OMIT };
	return (struct timespec){ (time_t)seconds, nanoseconds };
}

static int set_times(int fd, const struct fuse_setattr_in *in)
{
	const struct timespec times[] = {
		time_to_set(in->valid & FATTR_ATIME, in->valid & FATTR_ATIME_NOW, in->atime,
		            in->atimensec),
		time_to_set(in->valid & FATTR_MTIME, in->valid & FATTR_MTIME_NOW, in->mtime,
		            in->mtimensec),
	};

	return fs_result(utimensat(AT_FDCWD, fs_path_of(fd).text, times, 0));
}

int fs_setattr(struct fs_request *request)
{
	const struct fuse_setattr_in *in = request->in;
	const bool owner = in->valid & (FATTR_UID | FATTR_GID);
	const int fd = fs_node_fd(request->nodes, request->node);

	TRY(fd);
	/* The owner is first, since changing it clears bits of the mode. */
	if (owner)
		TRY(fs_result(fchownat(fd, "", in->valid & FATTR_UID ? in->uid : (uid_t)-1,
		                       in->valid & FATTR_GID ? in->gid : (gid_t)-1,
		                       AT_EMPTY_PATH)));
	/* An empty request is how the guest drops privileges before it changes a file's data. */
	else if (!in->valid || (in->valid & FATTR_KILL_SUIDGID))
		TRY(fs_clear_setid(request->nodes, request->node));
	if (in->valid & FATTR_MODE)
		TRY(set_mode(request->node, in->mode));
	if (in->valid & FATTR_SIZE)
		TRY(set_size(request, in->size));
	if (in->valid & (FATTR_ATIME | FATTR_MTIME))
		TRY(set_times(fd, in));
	return fs_getattr(request);
}

int fs_statfs(struct fs_request *request)
{
	struct fuse_statfs_out *out = request->out;
	struct statfs info;

	TRY(fs_node_fd(request->nodes, request->node));
	TRY(fs_result(fstatfs(request->node->fd, &info)));
	out->st = (struct fuse_kstatfs){
		.blocks = info.f_blocks,
		.bfree = info.f_bfree,
		.bavail = info.f_bavail,
		.files = info.f_files,
		.ffree = info.f_ffree,
		.bsize = (uint32_t)info.f_bsize,
		.namelen = (uint32_t)info.f_namelen,
		.frsize = (uint32_t)info.f_frsize,
	};
	return sizeof(*out);
}

int fs_readlink(struct fs_request *request)
{
	TRY(fs_node_fd(request->nodes, request->node));
	return fs_result(readlinkat(request->node->fd, "", request->out, PATH_MAX - 1));
}
