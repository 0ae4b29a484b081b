#include "vmm/fs/nodes.h"

#include <linux/magic.h>
#include <sys/statfs.h>
#include <sys/sysmacros.h>

#include "base/fd.h"
#include "base/text.h"

enum {
	FIRST_CAPACITY = 64,
	MAX_NODES = 1 << 19, /* about 90 MiB with short names; the guest spends six times that */
};

static struct fs_identity identity_of(const struct statx *status)
{
	return (struct fs_identity){
		.inode = status->stx_ino,
		.device = makedev(status->stx_dev_major, status->stx_dev_minor),
		.mount = status->stx_mnt_id,
	};
}

static bool has_identity(const struct fs_node *node, const struct statx *status)
{
	const struct fs_identity identity = identity_of(status);

	return memcmp(&node->identity, &identity, sizeof(identity)) == 0;
}

/*
 * An overlay's copy-up changes the time of birth. Without one, a link is known by its mtime,
 * because the guest caches its target for good.
 */
static uint64_t birth_of(const struct fs_node *node, const struct statx *status)
{
	const bool known = (status->stx_mask & STATX_BTIME) && !node->on_overlay;
	const struct statx_timestamp time = known ? status->stx_btime : status->stx_mtime;

	return known || S_ISLNK(node->type) ? (uint64_t)time.tv_sec << 30 | time.tv_nsec : 0;
}

bool fs_node_is(const struct fs_node *node, const struct statx *status)
{
	if (!has_identity(node, status) || node->type != (status->stx_mode & S_IFMT))
		return false;
	/* An inode number is not reused while the file is open. */
	return node->fd >= 0 || (node->parent && node->birth == birth_of(node, status));
}

static struct fs_node **bucket_of(const struct fs_nodes *nodes, struct fs_identity identity)
{
	const uint64_t hash = (identity.inode ^ identity.mount << 40) * 0x9e3779b97f4a7c15U;

	return &nodes->buckets[(hash >> 32) & (nodes->capacity - 1)];
}

static void hash(struct fs_nodes *nodes, struct fs_node *node)
{
	struct fs_node **bucket = bucket_of(nodes, node->identity);

	node->next_in_bucket = *bucket;
	*bucket = node;
}

static void unhash(struct fs_nodes *nodes, const struct fs_node *node)
{
	struct fs_node **link = bucket_of(nodes, node->identity);

	while (*link != node)
		link = &(*link)->next_in_bucket;
	*link = node->next_in_bucket;
}

static void grow(struct fs_nodes *nodes)
{
	const uint32_t old = nodes->capacity;

	nodes->capacity = old ? old * 2 : FIRST_CAPACITY;
	nodes->slots =
		allocated(reallocarray(nodes->slots, nodes->capacity, sizeof(*nodes->slots)));
	free(nodes->buckets);
	nodes->buckets = allocated(calloc(nodes->capacity, sizeof(struct fs_node *)));
	for (uint32_t i = 0; i < old; i++)
		if (nodes->slots[i].node)
			hash(nodes, nodes->slots[i].node);
	for (uint32_t i = nodes->capacity; i > old; i--) {
		nodes->slots[i - 1] = (struct fs_slot){ .next_free = nodes->first_free };
		nodes->first_free = i;
	}
}

void fs_nodes_init(struct fs_nodes *nodes, unsigned max_descriptors)
{
	*nodes = (struct fs_nodes){ .max_count = MAX_NODES, .max_descriptors = max_descriptors };
	FOREACH_IN_TABLE (list, nodes->open)
		TAILQ_INIT(&list->nodes);
	grow(nodes);
}

void fs_nodes_destroy(struct fs_nodes *nodes)
{
	free(nodes->slots);
	free(nodes->buckets);
}

/* An id is a slot's generation, which is never 0, and its index. */
struct fs_node *fs_node_by_slot(const struct fs_nodes *nodes, uint64_t id)
{
	struct fs_node *node =
		(uint32_t)id < nodes->capacity ? nodes->slots[(uint32_t)id].node : nullptr;

	return node && node->id == id ? node : nullptr;
}

struct fs_node *fs_node_by_id(const struct fs_nodes *nodes, uint64_t id)
{
	struct fs_node *node = fs_node_by_slot(nodes, id);

	return node && node->lookups > 0 ? node : nullptr;
}

static struct fs_node *create(struct fs_nodes *nodes, const struct statx *status, bool on_overlay)
{
	struct fs_node *node = allocated(malloc(sizeof(*node)));
	struct fs_slot *slot;

	if (!nodes->first_free)
		grow(nodes);
	slot = &nodes->slots[nodes->first_free - 1];
	slot->node = node;
	slot->generation = slot->generation % UINT32_MAX + 1;
	*node = (struct fs_node){
		.identity = identity_of(status),
		.id = (uint64_t)slot->generation << 32 | (nodes->first_free - 1),
		.request = nodes->request - 1,
		.fd = -1,
		.type = status->stx_mode & S_IFMT,
		.on_overlay = on_overlay,
	};
	node->birth = birth_of(node, status);
	nodes->first_free = slot->next_free;
	nodes->count++;
	hash(nodes, node);
	return node;
}

static void destroy(struct fs_nodes *nodes, struct fs_node *node)
{
	const uint32_t index = (uint32_t)node->id;

	fs_node_close(nodes, node);
	unhash(nodes, node);
	nodes->slots[index].node = nullptr;
	nodes->slots[index].next_free = nodes->first_free;
	nodes->first_free = index + 1;
	nodes->count--;
	free(node->name);
	free(node);
}

/* Frees a node that nothing needs, and then each ancestor that only it needed. */
static void collect(struct fs_nodes *nodes, struct fs_node *node)
{
	while (node && !node->lookups && !node->children) {
		struct fs_node *parent = node->parent;

		destroy(nodes, node);
		if (parent)
			parent->children--;
		node = parent;
	}
}

void fs_node_forget(struct fs_nodes *nodes, struct fs_node *node, uint64_t lookups)
{
	if (node == node->share)
		return;
	node->lookups -= lookups < node->lookups ? lookups : node->lookups;
	collect(nodes, node);
}

/*
 * Forgets a node in the guest's stead. The guest gets ESTALE for it and looks the name up again,
 * which fails only a file that it has open, so those that may be are passed over once.
 */
static int give_up_one(struct fs_nodes *nodes, const struct fs_node *keep)
{
	for (uint32_t tries = 2 * nodes->capacity; tries > 0; tries--) {
		struct fs_node *node = nodes->slots[nodes->hand++ & (nodes->capacity - 1)].node;

		if (!node || node == keep || node->children || node->pinned)
			continue;
		if ((node->active || S_ISDIR(node->type)) && !node->spared) {
			node->spared = true;
			continue;
		}
		fs_node_forget(nodes, node, UINT64_MAX);
		return 0;
	}
	return -ENOMEM;
}

static bool is_named(const struct fs_node *node, const struct fs_node *parent, const char *name)
{
	return name && node->parent == parent && streq(node->name, name);
}

struct fs_node *fs_node_find(const struct fs_nodes *nodes, const struct fs_node *parent,
                             const char *name, const struct statx *status)
{
	const bool many_names = status->stx_nlink > 1 && !S_ISDIR(status->stx_mode);

	for (struct fs_node *node = *bucket_of(nodes, identity_of(status)); node;
	     node = node->next_in_bucket) {
		if (node->share != parent->share || !fs_node_is(node, status))
			continue;
		/*
		 * Hard links in an overlay's lower layer part when one of them is written, so each
		 * name needs a node, or the write could land in another.
		 */
		if (!many_names || !node->on_overlay || node->linked ||
		    is_named(node, parent, name))
			return node;
	}
	return nullptr;
}

static void set_name(struct fs_nodes *nodes, struct fs_node *node, struct fs_node *parent,
                     const char *name)
{
	struct fs_node *former = node->parent;

	free(node->name);
	node->name = parent ? allocated(strdup(name)) : nullptr;
	node->parent = parent;
	if (parent)
		parent->children++;
	if (former) {
		former->children--;
		collect(nodes, former);
	}
}

static enum fs_zone zone_of(const struct fs_node *node)
{
	const struct fs_node *parent = node->parent;

	if (node->identity.mount != parent->identity.mount)
		return FS_ZONE_VOLUME;
	if (parent->zone != FS_ZONE_PREFIX)
		return parent->zone;
	if (text_has_word("usr local", " ", node->name))
		return FS_ZONE_PREFIX;
	if (text_has_word("lib lib32 lib64 libexec include", " ", node->name))
		return FS_ZONE_LIBRARY;
	return FS_ZONE_IMAGE;
}

static bool is_above(const struct fs_node *node, const struct fs_node *other)
{
	while (node->children && other && other != node)
		other = other->parent;
	return other == node;
}

void fs_node_move(struct fs_nodes *nodes, struct fs_node *node, struct fs_node *parent,
                  const char *name)
{
	if (node == node->share || is_named(node, parent, name))
		return;
	/* After renames on the host, what is remembered of the new parent can be out of date. */
	if (is_above(node, parent))
		return;
	set_name(nodes, node, parent, name);
	node->zone = (uint8_t)zone_of(node);
	fs_node_set_pinned(nodes, node, false);
}

void fs_node_unlinked(struct fs_nodes *nodes, struct fs_node *node, const struct fs_node *parent,
                      const char *name, bool last)
{
	if (node == node->share || (!last && !is_named(node, parent, name)))
		return;
	/* One with another name can be found again, and so leaves room for those that cannot. */
	if (fs_nodes_may_pin(nodes, last ? 2 : 1))
		fs_node_set_pinned(nodes, node, true);
	if (last)
		set_name(nodes, node, nullptr, nullptr);
}

static bool is_overlay(int fd)
{
	struct statfs info;

	return fstatfs(fd, &info) == 0 && info.f_type == OVERLAYFS_SUPER_MAGIC;
}

/* A volume can have these mounted inside it. Among their files is the server's own memory. */
static bool is_kernel_interface(int fd)
{
	struct statfs info;

	return fstatfs(fd, &info) == 0 &&
	       (info.f_type == PROC_SUPER_MAGIC || info.f_type == SYSFS_MAGIC);
}

int fs_node_enter(struct fs_nodes *nodes, struct fs_node *parent, const char *name,
                  const struct statx *status, int fd, struct fs_node **out)
{
	autoclose int file = fd;
	struct fs_node *node = fs_node_find(nodes, parent, name, status);

	if (!node) {
		const bool same_mount = status->stx_mnt_id == parent->identity.mount;

		if (!same_mount && is_kernel_interface(file))
			return -EACCES;
		if (nodes->count >= nodes->max_count)
			TRY(give_up_one(nodes, parent));
		node = create(nodes, status, same_mount ? parent->on_overlay : is_overlay(file));
		node->share = parent->share;
	}
	node->lookups++;
	if (node->fd < 0 && file >= 0)
		fs_node_adopt(nodes, node, fd_take(&file));
	if (name)
		fs_node_move(nodes, node, parent, name);
	else
		fs_node_set_pinned(nodes, node, true);
	*out = node;
	return 0;
}

int fs_node_stat(struct fs_nodes *nodes, struct fs_node *node, struct statx *status)
{
	TRY(fs_node_fd(nodes, node));
	TRY(fs_stat(node->fd, "", status));
	/* A copy-up can renumber a file. */
	if (!has_identity(node, status)) {
		unhash(nodes, node);
		node->identity = identity_of(status);
		hash(nodes, node);
	}
	node->birth = birth_of(node, status);
	return 0;
}

int fs_nodes_add_share(struct fs_nodes *nodes, int tree, enum fs_cache cache, struct fs_node **out)
{
	struct statx status;
	struct fs_node *node;
	int fd;

	TRY(fs_stat(tree, "", &status));
	if (!S_ISDIR(status.stx_mode) && !S_ISREG(status.stx_mode))
		return -EINVAL;
	if (!fs_nodes_may_pin(nodes, 3))
		return -EMFILE;
	fd = fs_result(openat(AT_FDCWD, fs_path_of(tree).text, O_PATH | O_CLOEXEC));
	TRY(fd);
	node = create(nodes, &status, is_overlay(fd));
	node->share = node;
	node->lookups = 1;
	node->zone = cache == FS_CACHE_IMAGE ? FS_ZONE_PREFIX : FS_ZONE_VOLUME;
	node->pinned = true;
	nodes->request++;
	nodes->pinned++;
	fs_node_adopt(nodes, node, fd);
	*out = node;
	return 0;
}

void fs_nodes_remove_share(struct fs_nodes *nodes, const struct fs_node *share)
{
	const uint32_t root = (uint32_t)share->id;

	for (uint32_t i = 0; i < nodes->capacity; i++)
		if (i != root && nodes->slots[i].node && nodes->slots[i].node->share == share)
			destroy(nodes, nodes->slots[i].node);
	destroy(nodes, nodes->slots[root].node);
	nodes->pinned--;
}

int fs_nodes_remount(struct fs_nodes *nodes, struct fs_node *share, int tree, uint64_t mount)
{
	const int fd = fs_result(openat(AT_FDCWD, fs_path_of(tree).text, O_PATH | O_CLOEXEC));
	const uint64_t former = share->identity.mount;

	TRY(fd);
	for (uint32_t i = 0; i < nodes->capacity; i++) {
		struct fs_node *node = nodes->slots[i].node;

		if (!node || node->share != share || (node->pinned && node != share))
			continue;
		fs_node_close(nodes, node);
		if (node->identity.mount == former) {
			unhash(nodes, node);
			node->identity.mount = mount;
			hash(nodes, node);
		}
	}
	share->pinned = true;
	fs_node_adopt(nodes, share, fd);
	return 0;
}
