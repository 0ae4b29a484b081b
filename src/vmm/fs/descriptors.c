#include <stdio.h>

#include "base/fd.h"
#include "vmm/fs/nodes.h"

enum {
	/* For what one request opens and closes, and for the directory of our own descriptors. */
	SPARE_DESCRIPTORS = 4,
};

int fs_stat(int dir, const char *name, struct statx *status)
{
	return fs_result(statx(dir, name, AT_EMPTY_PATH | AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT,
	                       STATX_BASIC_STATS | STATX_BTIME | STATX_MNT_ID, status));
}

int fs_open_path(int dir, const char *name, struct statx *status)
{
	autoclose int fd = fs_result(openat(dir, name, O_PATH | O_NOFOLLOW | O_CLOEXEC));

	TRY(fd);
	TRY(fs_stat(fd, "", status));
	return fd_take(&fd);
}

/* The working directory is this process's /proc/self/fd. */
struct fs_path fs_path_of(int fd)
{
	struct fs_path path;

	(void)snprintf(path.text, sizeof(path.text), "%d", fd);
	return path;
}

static void enlist(struct fs_nodes *nodes, struct fs_node *node)
{
	if (node->pinned) {
		nodes->pinned++;
		return;
	}
	TAILQ_INSERT_TAIL(&nodes->open[node->active].nodes, node, recency);
	nodes->open[node->active].count++;
}

static void delist(struct fs_nodes *nodes, struct fs_node *node)
{
	if (node->pinned) {
		nodes->pinned--;
		return;
	}
	TAILQ_REMOVE(&nodes->open[node->active].nodes, node, recency);
	nodes->open[node->active].count--;
}

void fs_node_close(struct fs_nodes *nodes, struct fs_node *node)
{
	if (node->fd < 0)
		return;
	delist(nodes, node);
	fd_close(&node->fd);
	node->readable = node->pinned = false;
}

static bool close_oldest(struct fs_nodes *nodes, bool active)
{
	for (struct fs_node *node = TAILQ_FIRST(&nodes->open[active].nodes); node;
	     node = TAILQ_NEXT(node, recency))
		if (node->request != nodes->request) {
			fs_node_close(nodes, node);
			return true;
		}
	return false;
}

static bool close_one_if_full(struct fs_nodes *nodes)
{
	const unsigned idle = nodes->open[false].count;
	const unsigned active = nodes->open[true].count;

	return idle + active + nodes->pinned + SPARE_DESCRIPTORS >= nodes->max_descriptors &&
	       (close_oldest(nodes, active > idle) || close_oldest(nodes, active <= idle));
}

void fs_node_adopt(struct fs_nodes *nodes, struct fs_node *node, int fd)
{
	while (close_one_if_full(nodes))
		continue;
	node->fd = fd;
	enlist(nodes, node);
}

bool fs_nodes_may_pin(const struct fs_nodes *nodes, unsigned quarters)
{
	return nodes->pinned < (nodes->max_descriptors - SPARE_DESCRIPTORS) / 4 * quarters;
}

void fs_node_set_pinned(struct fs_nodes *nodes, struct fs_node *node, bool pinned)
{
	if (node->fd < 0)
		return;
	delist(nodes, node);
	node->pinned = pinned;
	enlist(nodes, node);
}

/* A loop, since the guest decides how deep a tree is. */
static int reopen(struct fs_nodes *nodes, struct fs_node *node)
{
	struct fs_node *step = node;

	for (; step->fd < 0; step = step->parent) {
		if (!step->parent)
			return -ESTALE;
		step->parent->below = step;
	}
	for (; step != node; step = step->below) {
		struct statx status;
		autoclose int fd = fs_open_path(step->fd, step->below->name, &status);

		if (fd == -ENOENT || (fd >= 0 && !fs_node_is(step->below, &status)))
			return -ESTALE;
		TRY(fd);
		fs_node_adopt(nodes, step->below, fd_take(&fd));
	}
	return 0;
}

static int use(struct fs_nodes *nodes, struct fs_node *node, bool contents)
{
	TRY(reopen(nodes, node));
	delist(nodes, node);
	node->active |= contents;
	node->spared = false;
	node->request = nodes->request;
	enlist(nodes, node);
	return node->fd;
}

int fs_node_fd(struct fs_nodes *nodes, struct fs_node *node)
{
	return use(nodes, node, false);
}

/*
 * The only place where an existing file is really opened. The type was read from the very
 * descriptor that is reopened, so a FIFO or a device cannot take its place.
 */
static int open_contents(struct fs_nodes *nodes, struct fs_node *node, int flags)
{
	if (!S_ISREG(node->type) && !S_ISDIR(node->type))
		return -EBADF;
	TRY(use(nodes, node, S_ISREG(node->type)));
	return fs_result(openat(AT_FDCWD, fs_path_of(node->fd).text, flags | O_CLOEXEC));
}

int fs_node_readable(struct fs_nodes *nodes, struct fs_node *node)
{
	int fd;

	if (node->readable)
		return use(nodes, node, S_ISREG(node->type));
	fd = open_contents(nodes, node, O_RDONLY);
	TRY(fd);
	close(node->fd);
	node->fd = fd;
	node->readable = true;
	return fd;
}

/*
 * It is never kept: the guest does not say when it closes a file, and while the server had one
 * open for writing the host could not execute it.
 */
int fs_node_open_writable(struct fs_nodes *nodes, struct fs_node *node, int flags)
{
	return open_contents(nodes, node, O_WRONLY | flags);
}
