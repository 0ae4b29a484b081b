/* The server's life, its shares, and the root directory that lists them. */
#include <sys/mount.h>
#include <sys/statfs.h>
#include <sys/statvfs.h>
#include <sys/sysmacros.h>

#include "base/fd.h"
#include "base/text.h"
#include "vmm/fs/operations.h"

enum {
	MIN_DESCRIPTORS = 32,
};

int fs_open_own_descriptors(void)
{
	const int fd = open_tree(AT_FDCWD, "/proc/self/fd", OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC);

	return fd < 0 ? fail_errno("clone the mount of /proc/self/fd") : fd;
}

int fs_server_create(int own_descriptors, unsigned max_descriptors, struct fs_server **out)
{
	autoclose int directory = own_descriptors;
	struct fs_server *server;

	if (max_descriptors < MIN_DESCRIPTORS)
		return fail(EMFILE, "the file server needs %d descriptors, and may have only %u",
		            MIN_DESCRIPTORS, max_descriptors);
	/* The calls for extended attributes take no directory descriptor. */
	if (fchdir(directory) < 0)
		return fail_errno("enter the file server's directory of descriptors");
	umask(0);
	server = allocated(calloc(1, sizeof(*server)));
	server->uid = geteuid();
	server->gid = getegid();
	fs_nodes_init(&server->nodes, max_descriptors);
	*out = server;
	return 0;
}

static void remove_share(struct fs_server *server, struct fs_share *share)
{
	fs_nodes_remove_share(&server->nodes, share->root);
	close(share->tree);
	free(share->name);
	*share = server->shares[--server->share_count];
	server->root_version++;
}

void fs_server_destroy(struct fs_server *server)
{
	if (!server)
		return;
	while (server->share_count > 0)
		remove_share(server, &server->shares[server->share_count - 1]);
	fs_nodes_destroy(&server->nodes);
	free(server);
}

bool fs_is_component(const char *name)
{
	return *name && !strchr(name, '/') && !streq(name, ".") && !streq(name, "..");
}

static struct fs_share *find_share(struct fs_server *server, const char *name)
{
	for (size_t i = 0; i < server->share_count; i++)
		if (streq(server->shares[i].name, name))
			return &server->shares[i];
	return nullptr;
}

static bool is_read_only(int tree)
{
	struct statfs info;

	return fstatfs(tree, &info) < 0 || (info.f_flags & ST_RDONLY);
}

/* A guest that may write through one holder's tree is not held back by another's. */
static int add_holder(struct fs_server *server, struct fs_share *share, int *tree)
{
	struct statx status;

	if (fs_stat(*tree, "", &status) < 0 || status.stx_ino != share->root->identity.inode ||
	    makedev(status.stx_dev_major, status.stx_dev_minor) != share->root->identity.device)
		return fail(EEXIST, "share %s is already attached", share->name);
	if (is_read_only(share->tree) && !is_read_only(*tree)) {
		const int result =
			fs_nodes_remount(&server->nodes, share->root, *tree, status.stx_mnt_id);

		if (result < 0)
			return fail(-result, "attach share %s: %s", share->name, strerror(-result));
		close(share->tree);
		share->tree = fd_take(tree);
	}
	share->holders++;
	return 0;
}

int fs_server_attach(struct fs_server *server, const char *name, int tree, enum fs_cache cache)
{
	autoclose int owned = tree;
	struct fs_share *same = find_share(server, name);
	struct fs_node *root;
	int result;

	if (!fs_is_component(name) || strlen(name) > NAME_MAX)
		return fail(EINVAL, "\"%s\" cannot be the name of a share", name);
	if (same)
		return add_holder(server, same, &owned);
	if (server->share_count == FS_MAX_SHARES)
		return fail(ENOSPC, "a VM can have at most %d shares", FS_MAX_SHARES);
	result = fs_nodes_add_share(&server->nodes, tree, cache, &root);
	if (result == -EINVAL)
		return fail(EINVAL, "share %s is neither a directory nor a regular file", name);
	if (result < 0)
		return fail(-result, "attach share %s: %s", name, strerror(-result));
	/* The first share's device is the one whose inode numbers stay small. */
	fs_inode_number(server, root->identity.device, root->identity.inode);
	server->shares[server->share_count++] =
		(struct fs_share){ allocated(strdup(name)), fd_take(&owned), root, 1 };
	server->root_version++;
	return 0;
}

int fs_server_detach(struct fs_server *server, const char *name)
{
	struct fs_share *share = find_share(server, name);

	if (!share)
		return fail(ENOENT, "share %s is not attached", name);
	if (--share->holders == 0)
		remove_share(server, share);
	return 0;
}

/* Nothing about the root may be cached: shares come and go, and names are used again. */
int fs_root_lookup(struct fs_request *request)
{
	const struct fs_share *share = find_share(request->server, request->names[0]);
	struct fuse_entry_out *entry = request->out;
	struct statx status;

	if (!share)
		return -ENOENT;
	TRY(fs_node_stat(request->nodes, share->root, &status));
	fs_describe_entry(request->server, share->root, &status, entry);
	entry->entry_valid = entry->entry_valid_nsec = 0;
	return sizeof(*entry);
}

int fs_root_getattr(struct fs_request *request)
{
	struct fuse_attr_out *out = request->out;

	*out = (struct fuse_attr_out){
		.attr.ino = FS_ROOT_INODE,
		.attr.mode = S_IFDIR | 0555,
		.attr.nlink = 1,
		.attr.mtime = request->server->root_version, /* which drops the guest's listing */
	};
	return sizeof(*out);
}

int fs_root_statfs(struct fs_request *request)
{
	struct fuse_statfs_out *out = request->out;

	out->st = (struct fuse_kstatfs){ .bsize = 4096, .frsize = 4096, .namelen = NAME_MAX };
	return sizeof(*out);
}
