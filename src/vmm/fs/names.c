/* Looking names up, removing them and moving them. */
#include <stdio.h>

#include "base/fd.h"
#include "vmm/fs/operations.h"

int fs_enter(struct fs_request *request, const char *name, bool hold, struct fuse_entry_out *entry)
{
	struct fs_node *parent = request->node;
	const int dir = fs_node_fd(request->nodes, parent);
	struct statx status;
	struct fs_node *node;
	int fd = -1;

	TRY(dir);
	TRY(fs_stat(dir, name, &status));
	node = fs_node_find(request->nodes, parent, name, &status);
	if ((!node || node->fd < 0) && (hold || status.stx_mnt_id != parent->identity.mount)) {
		fd = fs_open_path(dir, name, &status);
		TRY(fd);
	}
	TRY(fs_node_enter(request->nodes, parent, name, &status, fd, &node));
	fs_describe_entry(request->server, node, &status, entry);
	return sizeof(*entry);
}

/* The file is held because the guest may now open it unannounced, and the host then replace it. */
int fs_lookup(struct fs_request *request)
{
	const int result = fs_enter(request, request->names[0], true, request->out);

	if (result != -ENOENT)
		return result;
	fs_describe_absence(request->node, request->out);
	return sizeof(struct fuse_entry_out);
}

static void forget(struct fs_nodes *nodes, uint64_t id, uint64_t lookups)
{
	struct fs_node *node = fs_node_by_id(nodes, id);

	if (node)
		fs_node_forget(nodes, node, lookups);
}

int fs_forget(struct fs_request *request)
{
	const struct fuse_forget_in *in = request->in;

	forget(request->nodes, request->header.nodeid, in->nlookup);
	return 0;
}

int fs_batch_forget(struct fs_request *request)
{
	const struct fuse_batch_forget_in *in = request->in;
	size_t offset = sizeof(request->header) + sizeof(*in);
	struct fuse_forget_one one;

	for (uint32_t i = 0; i < in->count && offset + sizeof(one) <= request->header.len; i++) {
		fs_buffers_read(request->readable, offset, &one, sizeof(one));
		forget(request->nodes, one.nodeid, one.nlookup);
		offset += sizeof(one);
	}
	return 0;
}

/* A name that is about to change, and the node that it leads to if the guest knows one. */
struct place {
	struct fs_node *parent;
	const char *name;
	int dir;
	struct fs_node *node;
	bool last; /* the file has no other name */
};

static int find_place(struct fs_nodes *nodes, struct fs_node *parent, const char *name,
                      struct place *place)
{
	struct statx status;
	int result;

	*place = (struct place){ .parent = parent, .name = name, .dir = fs_node_fd(nodes, parent) };
	TRY(place->dir);
	result = fs_stat(place->dir, name, &status);
	if (result < 0)
		return result == -ENOENT ? 0 : result;
	/*
	 * The kernel protects only the mount points of the caller's own namespace, and a share is
	 * in none. What a read-only mount or a mask covers could otherwise be replaced.
	 */
	if (status.stx_mnt_id != parent->identity.mount)
		return -EBUSY;
	place->node = fs_node_find(nodes, parent, name, &status);
	place->last = status.stx_nlink <= 1 || S_ISDIR(status.stx_mode);
	return 0;
}

/* The guest may have the file open, and once the name has gone nothing else can reach it. */
static void hold_place(struct fs_nodes *nodes, const struct place *place)
{
	struct statx status;
	autoclose int fd = -1;

	if (!place->node || place->node->fd >= 0)
		return;
	fd = fs_open_path(place->dir, place->name, &status);
	if (fd >= 0 && fs_node_is(place->node, &status))
		fs_node_adopt(nodes, place->node, fd_take(&fd));
}

static void vacate_place(struct fs_nodes *nodes, const struct place *place)
{
	if (place->node)
		fs_node_unlinked(nodes, place->node, place->parent, place->name, place->last);
}

int fs_unlink(struct fs_request *request)
{
	const int flags = request->header.opcode == FUSE_RMDIR ? AT_REMOVEDIR : 0;
	struct place place;

	TRY(find_place(request->nodes, request->node, request->names[0], &place));
	hold_place(request->nodes, &place);
	TRY(fs_result(unlinkat(place.dir, place.name, flags)));
	vacate_place(request->nodes, &place);
	return 0;
}

static void arrive(struct fs_nodes *nodes, uint64_t id, const struct place *place)
{
	struct fs_node *node = fs_node_by_slot(nodes, id);
	struct statx status;

	if (!node)
		return;
	fs_node_move(nodes, node, place->parent, place->name);
	/* On an overlay the rename may have renumbered it, which this notices. */
	if (node->on_overlay)
		(void)fs_node_stat(nodes, node, &status);
}

int fs_rename(struct fs_request *request)
{
	const struct fuse_rename2_in *in = request->in;
	const unsigned flags = request->header.opcode == FUSE_RENAME2 ? in->flags : 0;
	struct fs_nodes *nodes = request->nodes;
	struct fs_node *target = fs_node_by_id(nodes, in->newdir);
	struct place from;
	struct place to;
	uint64_t moved;
	uint64_t displaced;

	/* A whiteout is a device node. */
	if (flags & ~(unsigned)(RENAME_NOREPLACE | RENAME_EXCHANGE))
		return -EINVAL;
	if (!target)
		return in->newdir == FUSE_ROOT_ID ? -EROFS : -ESTALE;
	if (target->share != request->node->share)
		return -EXDEV;
	TRY(find_place(nodes, request->node, request->names[0], &from));
	TRY(find_place(nodes, target, request->names[1], &to));
	hold_place(nodes, &from);
	hold_place(nodes, &to);
	TRY(fs_result(renameat2(from.dir, from.name, to.dir, to.name, flags)));
	if (from.node == to.node)
		return 0;

	/* By id, because moving one node can free another that the guest has forgotten. */
	moved = from.node ? from.node->id : 0;
	displaced = to.node && (flags & RENAME_EXCHANGE) ? to.node->id : 0;
	if (!displaced)
		vacate_place(nodes, &to);
	arrive(nodes, moved, &to);
	arrive(nodes, displaced, &from);
	return 0;
}
