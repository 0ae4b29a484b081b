/*
 * The files that the guest knows of, and the descriptors that reach them.
 *
 * A node remembers the directory and the name under which it was last seen, and holds at most one
 * descriptor. When descriptors run short the least recently used is closed, and the node is later
 * reopened from its nearest open ancestor, one name at a time, checking at each step that the
 * file is still the same. Nothing is ever opened through "..", so no rename on the host leads out
 * of a share. A node that has no name (a share's root, or a file unlinked while the guest may
 * have it open) is pinned instead.
 *
 * Functions here return a negative errno and set no text: the guest gets only the number.
 */
#pragma once

#include <stdint.h>
#include <sys/queue.h>
#include <sys/stat.h>

#include "base/error.h"
#include "vmm/fs/server.h"

/* Where a node lies, which decides how long the guest may cache it. */
enum fs_zone {
	FS_ZONE_VOLUME,
	FS_ZONE_IMAGE,
	FS_ZONE_PREFIX,  /* an image's /, /usr and /usr/local */
	FS_ZONE_LIBRARY, /* the libraries and headers under a prefix */
};

/* With the mount in it, a read-only view of a file never shares a node with a writable one. */
struct fs_identity {
	uint64_t inode;
	uint64_t device;
	uint64_t mount;
};

struct fs_node {
	struct fs_identity identity;
	uint64_t birth; /* tells this file from a later one with its inode number */
	uint64_t id;
	uint64_t lookups; /* the guest's references */
	struct fs_node *share;
	struct fs_node *parent;
	char *name;
	struct fs_node *next_in_bucket;
	struct fs_node *below; /* the way back down, while reopening */
	TAILQ_ENTRY(fs_node) recency;
	uint32_t children;
	uint32_t request; /* the last one that was given `fd` */
	int fd;
	uint16_t type;
	uint8_t zone;
	bool readable : 1; /* `fd` is O_RDONLY, not O_PATH */
	bool pinned : 1;
	bool active : 1; /* the guest has used its contents, and so may have it open */
	bool spared : 1;
	bool on_overlay : 1;
	bool linked : 1; /* the guest gave it a further name */
};

struct fs_slot {
	struct fs_node *node;
	uint32_t generation;
	uint32_t next_free; /* as an index plus one */
};

struct fs_recency {
	TAILQ_HEAD(, fs_node) nodes;
	unsigned count;
};

struct fs_nodes {
	struct fs_slot *slots;
	struct fs_node **buckets;
	uint32_t capacity; /* of both; a power of two */
	uint32_t first_free;
	uint32_t count;
	uint32_t max_count;
	uint32_t hand; /* where the search for a node to give up goes on */

	/* Active nodes are kept apart, so that a walk of a tree cannot close all open files. */
	struct fs_recency open[2];
	unsigned pinned;
	unsigned max_descriptors;
	uint32_t request;
};

static inline int fs_result(long result)
{
	return result < 0 ? error_code(errno) : (int)result;
}

/* nodes.c */

void fs_nodes_init(struct fs_nodes *nodes, unsigned max_descriptors);
void fs_nodes_destroy(struct fs_nodes *nodes);

/* The node opens a descriptor of its own. `tree` stays the caller's, and is counted as pinned. */
[[nodiscard]] int fs_nodes_add_share(struct fs_nodes *nodes, int tree, enum fs_cache cache,
                                     struct fs_node **out);
void fs_nodes_remove_share(struct fs_nodes *nodes, const struct fs_node *share);

/* Moves a share onto `tree`, another mount of the same thing. The guest's references stay good. */
[[nodiscard]] int fs_nodes_remount(struct fs_nodes *nodes, struct fs_node *share, int tree,
                                   uint64_t mount);

/* nullptr unless the guest holds a reference, which keeps the node for the whole of a request. */
struct fs_node *fs_node_by_id(const struct fs_nodes *nodes, uint64_t id);

/* This also finds a directory that only its children keep. */
struct fs_node *fs_node_by_slot(const struct fs_nodes *nodes, uint64_t id);

/* The node for the file that `status` describes, seen as `name` in `parent`, if there is one. */
struct fs_node *fs_node_find(const struct fs_nodes *nodes, const struct fs_node *parent,
                             const char *name, const struct statx *status);

/*
 * Finds or makes that node, and counts a reference for the guest. Takes `fd`, which is the file's
 * or negative. Without a name the node is pinned.
 */
[[nodiscard]] int fs_node_enter(struct fs_nodes *nodes, struct fs_node *parent, const char *name,
                                const struct statx *status, int fd, struct fs_node **out);
void fs_node_forget(struct fs_nodes *nodes, struct fs_node *node, uint64_t lookups);

void fs_node_move(struct fs_nodes *nodes, struct fs_node *node, struct fs_node *parent,
                  const char *name);

/* After `name` was removed from `parent`. `last` says that the file has no other. */
void fs_node_unlinked(struct fs_nodes *nodes, struct fs_node *node, const struct fs_node *parent,
                      const char *name, bool last);

/* Also brings the node's identity up to date. */
int fs_node_stat(struct fs_nodes *nodes, struct fs_node *node, struct statx *status);

/* Whether `status` describes this node's file. */
bool fs_node_is(const struct fs_node *node, const struct statx *status);

/* descriptors.c */

/* Of `name` in `dir`, or of `dir` itself if the name is empty. It follows no link. */
[[nodiscard]] int fs_stat(int dir, const char *name, struct statx *status);

/* An O_PATH descriptor of `name` in `dir`, for the caller to close, and its status. */
[[nodiscard]] int fs_open_path(int dir, const char *name, struct statx *status);

/* A path to an open file, for calls that refuse O_PATH. It stops at a symbolic link. */
struct fs_path {
	char text[12];
};
struct fs_path fs_path_of(int fd);

/* The node's own descriptor, good until the request ends or the node is made readable. */
[[nodiscard]] int fs_node_fd(struct fs_nodes *nodes, struct fs_node *node);

/* The same, open for reading. Only for a regular file or a directory. */
[[nodiscard]] int fs_node_readable(struct fs_nodes *nodes, struct fs_node *node);

/* A descriptor for writing a regular file, for the caller to close. */
[[nodiscard]] int fs_node_open_writable(struct fs_nodes *nodes, struct fs_node *node, int flags);

/* Gives `fd` to a node that has none. */
void fs_node_adopt(struct fs_nodes *nodes, struct fs_node *node, int fd);
void fs_node_close(struct fs_nodes *nodes, struct fs_node *node);

/* Whether pinned descriptors take less than that many quarters of the allowance. */
bool fs_nodes_may_pin(const struct fs_nodes *nodes, unsigned quarters);
void fs_node_set_pinned(struct fs_nodes *nodes, struct fs_node *node, bool pinned);
