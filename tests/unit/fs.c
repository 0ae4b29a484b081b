/* The file server, given requests that no honest guest would make. */
#include <sys/resource.h>

#include "fs_scratch.h"
#include "vmm/fs/operations.h"

static struct fs_server *server;
static union {
	struct fuse_entry_out entry;
	char bytes[4096];
} reply;

/* Returns the reply's size, or its error. */
static int ask(uint32_t opcode, uint64_t node, const void *in, size_t size, const char *name)
{
	const size_t length = name ? strlen(name) + 1 : 0;
	struct fuse_in_header header = { (uint32_t)(sizeof(header) + size + length), opcode, 1,
		                         node };
	struct fuse_out_header out;
	const struct iovec readable[] = { { &header, sizeof(header) },
		                          { (void *)in, size },
		                          { (void *)name, length } };
	const struct iovec writable[] = { { &out, sizeof(out) }, { &reply, sizeof(reply) } };
	const size_t written = fs_server_handle(server, readable, 3, writable, 2);

	CHECK(written >= sizeof(out) && written == out.len);
	return out.error ? out.error : (int)(written - sizeof(out));
}

static uint64_t look_up(uint64_t parent, const char *name)
{
	CHECK_THAT(ask(FUSE_LOOKUP, parent, nullptr, 0, name) > 0 && reply.entry.nodeid, "find %s",
	           name);
	return reply.entry.nodeid;
}

static int read_node(uint64_t node, uint32_t size)
{
	return ask(FUSE_READ, node, &(struct fuse_read_in){ .size = size },
	           sizeof(struct fuse_read_in), nullptr);
}

static int write_node(uint64_t node, uint32_t size)
{
	return ask(FUSE_WRITE, node, &(struct fuse_write_in){ .size = size },
	           sizeof(struct fuse_write_in), "data");
}

static int make(uint64_t parent, const char *name, mode_t mode)
{
	return ask(FUSE_MKNOD, parent, &(struct fuse_mknod_in){ .mode = mode },
	           sizeof(struct fuse_mknod_in), name);
}

static int create(uint64_t parent, const char *name)
{
	return ask(FUSE_CREATE, parent, &(struct fuse_create_in){ .flags = O_WRONLY | O_TRUNC },
	           sizeof(struct fuse_create_in), name);
}

static uint64_t attach(const char *name, int tree)
{
	CHECK(fs_server_attach(server, name, tree, FS_CACHE_VOLUME) == 0);
	return look_up(FUSE_ROOT_ID, name);
}

static void make_many(uint64_t parent, const char *prefix, int count)
{
	for (int i = 0; i < count; i++) {
		autofree char *name = xasprintf("%s%d", prefix, i);

		CHECK(make(parent, name, S_IFREG | 0644) > 0);
	}
}

static void test_bounded_resources(uint64_t share)
{
	uint64_t deep = share;
	uint64_t file;

	for (int i = 0; i < 3000; i++) {
		CHECK(ask(FUSE_MKDIR, deep, &(struct fuse_mkdir_in){ .mode = 0755 },
		          sizeof(struct fuse_mkdir_in), "d") > 0);
		deep = reply.entry.nodeid;
	}
	CHECK(make(deep, "file", S_IFREG | 0644) > 0);
	file = reply.entry.nodeid;
	make_many(share, "a", 200000);
	CHECK(write_node(file, 4) > 0 && read_node(file, 100) == 4);
	CHECK(write_node(file, 6) == -EINVAL && read_node(file, UINT32_MAX) == -EINVAL);

	server->nodes.max_count = server->nodes.count;
	make_many(share, "b", 5000);
	CHECK(server->nodes.count <= server->nodes.max_count);
	for (int i = 0; i < 2000; i++) {
		CHECK(create(share, "orphan") > 0);
		CHECK(ask(FUSE_UNLINK, share, nullptr, 0, "orphan") == 0);
	}
	CHECK(read_node(file, 100) == 4);
}

static void test_confinement(uint64_t share)
{
	static const char *const names[] = {
		"..", ".", "", "../secret", "/tmp/secret", "up/secret"
	};
	uint64_t moved;
	uint64_t link;

	CHECK(mknod("/tmp/secret", S_IFREG | 0600, 0) == 0 && mkdir("/tmp/share/moved", 0755) == 0);
	CHECK(symlink("/tmp", "/tmp/share/up") == 0);
	moved = look_up(share, "moved");
	link = look_up(share, "up");
	CHECK(rename("/tmp/share/moved", "/tmp/moved") == 0);
	CHECK(symlink("/tmp", "/tmp/share/moved") == 0);
	FOREACH_IN_TABLE (name, names) {
		CHECK(ask(FUSE_LOOKUP, share, nullptr, 0, *name) == -EINVAL);
		CHECK(ask(FUSE_LOOKUP, moved, nullptr, 0, *name) == -EINVAL);
		CHECK(create(share, *name) == -EINVAL);
	}
	CHECK(ask(FUSE_LOOKUP, link, nullptr, 0, "secret") == -ENOTDIR);
	make_many(share, "c", 2000);
	CHECK(ask(FUSE_LOOKUP, moved, nullptr, 0, "secret") == -ESTALE);
}

/* Opening the FIFO would block for good. */
static void test_special_files(uint64_t share)
{
	uint64_t fifo;

	CHECK(make(share, "fifo", S_IFIFO | 0666) > 0);
	fifo = reply.entry.nodeid;
	CHECK(read_node(fifo, 1) == -EBADF && write_node(fifo, 1) == -EBADF);
	CHECK(create(share, "fifo") == -ESTALE);
	CHECK(read_node(look_up(share, "up"), 1) == -EBADF);
	CHECK(make(share, "device", S_IFCHR | 0666) == -EPERM);
}

static void test_read_only(uint64_t share)
{
	struct mount_attr attributes = { .attr_set = MOUNT_ATTR_RDONLY };
	const int tree = scratch_clone("/tmp/share");
	struct fuse_link_in link;
	uint64_t view;

	CHECK(mount_setattr(tree, "", AT_EMPTY_PATH, &attributes, sizeof(attributes)) == 0);
	view = attach("view", tree);
	CHECK(write_node(look_up(share, "c0"), 4) > 0);
	link.oldnodeid = look_up(view, "c0");
	CHECK(read_node(link.oldnodeid, 9) == 4 && write_node(link.oldnodeid, 4) == -EROFS);
	CHECK(create(view, "new") == -EROFS && create(FUSE_ROOT_ID, "new") == -EROFS);
	CHECK(ask(FUSE_UNLINK, view, nullptr, 0, "c0") == -EROFS);
	CHECK(ask(FUSE_LINK, share, &link, sizeof(link), "alias") == -EXDEV);
	CHECK(fs_server_detach(server, "view") == 0);
	CHECK(read_node(link.oldnodeid, 9) == -ESTALE);
	CHECK(ask(FUSE_LOOKUP, FUSE_ROOT_ID, nullptr, 0, "view") == -ENOENT);
}

static int move(uint64_t parent, const char *from, const char *to)
{
	struct {
		struct fuse_rename_in in;
		char from[NAME_MAX + 1];
	} request = { { parent } };

	(void)snprintf(request.from, sizeof(request.from), "%s", from);
	return ask(FUSE_RENAME, parent, &request, sizeof(request.in) + strlen(from) + 1, to);
}

/* As in a container, the mounts are in the share and not in the server's namespace. */
static void test_submounts(void)
{
	static const char *const points[] = { "file", "directory", "proc" };
	uint64_t outer;
	int tree;

	CHECK(mkdir("/tmp/outer", 0755) == 0 && mount("outer", "/tmp/outer", "tmpfs", 0, "") == 0);
	CHECK(mknod("/tmp/outer/file", S_IFREG | 0644, 0) == 0);
	CHECK(mkdir("/tmp/outer/directory", 0755) == 0 && mkdir("/tmp/outer/proc", 0755) == 0);
	CHECK(mount("/tmp/secret", "/tmp/outer/file", nullptr, MS_BIND, nullptr) == 0);
	CHECK(mount("cover", "/tmp/outer/directory", "tmpfs", MS_RDONLY, "") == 0);
	CHECK(mount("/proc", "/tmp/outer/proc", nullptr, MS_BIND | MS_REC, nullptr) == 0);
	tree = scratch_clone("/tmp/outer");
	CHECK(umount2("/tmp/outer", MNT_DETACH) == 0);
	outer = attach("outer", tree);

	CHECK(make(outer, "plain", S_IFREG | 0644) > 0 && move(outer, "plain", "other") == 0);
	FOREACH_IN_TABLE (point, points)
		CHECK(move(outer, *point, "aside") == -EBUSY);
	CHECK(move(outer, "other", "file") == -EBUSY);
	CHECK(ask(FUSE_UNLINK, outer, nullptr, 0, "file") == -EBUSY);
	CHECK(ask(FUSE_RMDIR, outer, nullptr, 0, "directory") == -EBUSY);
	CHECK(create(look_up(outer, "directory"), "new") == -EROFS);
	CHECK(ask(FUSE_LOOKUP, outer, nullptr, 0, "proc") == -EACCES);
	CHECK(fs_server_detach(server, "outer") == 0);
}

int main(void)
{
	uint64_t share;

	if (!scratch_enter()) {
		puts("this needs root or a user namespace");
		return 77;
	}
	CHECK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 1024, 1024 }) == 0);
	CHECK(fs_server_create(fs_open_own_descriptors(), 1000, &server) == 0);
	CHECK(mkdir("/tmp/share", 0755) == 0);
	share = attach("share", scratch_clone("/tmp/share"));
	test_confinement(share);
	test_special_files(share);
	test_read_only(share);
	test_submounts();
	test_bounded_resources(share);
	fs_server_destroy(server);
	return 0;
}
