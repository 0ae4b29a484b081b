/*
 * What the server does for each kind of request. server.c has copied the arguments out of guest
 * memory, checked their sizes and names, and found the node. An operation returns the size of the
 * reply that it left in `out`, or a negative errno.
 *
 * There are no file handles. The server declines OPEN, OPENDIR and FLUSH, so the guest stops
 * sending them and RELEASE, and names files by node. The guest checks permissions and keeps locks.
 */
#pragma once

#include <limits.h>
#include <linux/fuse.h>

#include "vmm/fs/buffers.h"
#include "vmm/fs/nodes.h"

enum {
	FS_MAX_SHARES = 1024,
	FS_MAX_DATA = FS_MAX_PAGES * 4096,
	/* Both are set by the largest extended attribute. */
	FS_MAX_ARGUMENTS = XATTR_SIZE_MAX + 1024,
	FS_MAX_REPLY = XATTR_SIZE_MAX,
};

/* Outside every range that fs_inode_number() gives out. */
constexpr uint64_t FS_ROOT_INODE = UINT64_MAX - 1;

struct fs_share {
	char *name;
	int tree; /* closing what open_tree() returned would take the mounts apart */
	struct fs_node *root;
	unsigned holders;
};

/* A run of 2^48 inode numbers on one of the host's devices. */
struct fs_inode_range {
	uint64_t device;
	uint64_t high_bits;
};

struct fs_server {
	struct fs_nodes nodes;
	size_t share_count;
	size_t range_count;
	uint64_t root_version;
	uid_t uid;
	gid_t gid;
	/* Pages of these cost nothing until they are used. */
	struct fs_share shares[FS_MAX_SHARES];
	struct fs_inode_range ranges[1024];
	struct iovec slice[FS_MAX_BUFFERS + 1];
	uint64_t arguments[FS_MAX_ARGUMENTS / sizeof(uint64_t)];
	uint64_t reply[FS_MAX_REPLY / sizeof(uint64_t)];
};

struct fs_request {
	struct fs_server *server;
	struct fs_nodes *nodes;
	struct fuse_in_header header;
	struct fs_node *node; /* nullptr for the root */
	const void *in;       /* the fixed arguments */
	const char *names[2];
	const char *rest; /* what follows the names */
	size_t rest_size;
	void *out;
	size_t room; /* in the guest's buffers, after the header */
	struct fs_buffers readable;
	struct fs_buffers writable;
};

typedef int fs_operation(struct fs_request *request);

/* attributes.c */
fs_operation fs_getattr, fs_setattr, fs_statfs, fs_readlink;
uint64_t fs_inode_number(struct fs_server *server, uint64_t device, uint64_t inode);
[[nodiscard]] int fs_clear_setid(struct fs_nodes *nodes, struct fs_node *node);

void fs_describe_entry(struct fs_server *server, const struct fs_node *node,
                       const struct statx *status, struct fuse_entry_out *entry);
void fs_describe_absence(const struct fs_node *parent, struct fuse_entry_out *entry);

/* create.c */
fs_operation fs_create, fs_tmpfile, fs_mknod, fs_mkdir, fs_symlink, fs_link;

/* data.c */
fs_operation fs_read, fs_write, fs_fsync, fs_syncfs, fs_fallocate, fs_lseek, fs_copy_file_range;

/* listing.c */
fs_operation fs_readdir, fs_root_readdir;

/* names.c */
fs_operation fs_lookup, fs_forget, fs_batch_forget, fs_unlink, fs_rename;

/* Looks `name` up in the request's node, and counts a reference. `hold` also opens it. */
[[nodiscard]] int fs_enter(struct fs_request *request, const char *name, bool hold,
                           struct fuse_entry_out *entry);

/* shares.c */
fs_operation fs_root_lookup, fs_root_getattr, fs_root_statfs;
bool fs_is_component(const char *name);

/* xattr.c */
fs_operation fs_getxattr, fs_setxattr, fs_listxattr, fs_removexattr;
