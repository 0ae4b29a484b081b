/*
 * The input is a series of requests. Each starts with its opcode, two nodes (as places in the list
 * of those seen so far), the sizes of its fixed part and its text, and where to cut the buffers.
 */
#include <sys/param.h>

#include "tests/unit/fs_scratch.h"
#include "vmm/fs/operations.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static uint64_t known[16];
static size_t seen;

static void send_request(struct fs_server *server, const uint8_t *plan, const uint8_t *body,
                         size_t size)
{
	static uint64_t out[512];
	uint8_t in[sizeof(struct fuse_in_header) + 512] = {};
	uint8_t *arguments = in + sizeof(struct fuse_in_header);
	const size_t fixed = plan[3] % 12 * 8U;
	const struct fuse_in_header header = {
		.len = (uint32_t)(sizeof(header) + fixed + size + plan[4] / 128),
		.opcode = plan[0] % 54U,
		.nodeid = known[plan[1] % 16],
		.uid = plan[1] / 128U,
	};
	const size_t cut = plan[5] % header.len;
	const size_t room = plan[2] < 240 ? sizeof(out) - cut : plan[3];
	const struct iovec readable[] = { { in, cut }, { in + cut, header.len - cut } };
	const struct iovec writable[] = { { out, cut }, { (char *)out + cut, room } };
	size_t written;

	memcpy(in, &header, sizeof(header));
	/* The body is the text after a zeroed fixed part, or runs over both. */
	memcpy(arguments + (plan[3] < 128 ? fixed : 0), body, size);
	if (header.opcode == FUSE_LINK || header.opcode == FUSE_RENAME ||
	    header.opcode == FUSE_RENAME2)
		memcpy(arguments, &known[plan[2] % 16], sizeof(*known));
	if (header.opcode == FUSE_COPY_FILE_RANGE)
		memcpy(arguments + 16, &known[plan[2] % 16], sizeof(*known));
	written = fs_server_handle(server, readable, 2, writable, 2);
	CHECK(written <= cut + room);
	if (written >= sizeof(struct fuse_out_header) + sizeof(struct fuse_entry_out))
		known[1 + seen++ % 15] = out[2];
}

static struct fs_server *start(void)
{
	struct fs_server *server;

	CHECK(mount("share", "/tmp/share", "tmpfs", 0, "size=1m") == 0);
	CHECK(mkdir("/tmp/share/d", 0755) == 0 && mkdir("/tmp/share/d/d", 0755) == 0);
	CHECK(mknod("/tmp/share/f", S_IFREG | 0644, 0) == 0 && mkfifo("/tmp/share/p", 0644) == 0);
	CHECK(symlink("/tmp/outside", "/tmp/share/l") == 0);
	CHECK(fs_server_create(fs_open_own_descriptors(), 32, &server) == 0);
	CHECK(fs_server_attach(server, "s", scratch_clone("/tmp/share"), FS_CACHE_VOLUME) == 0);
	/* So low that short inputs reach both. */
	server->nodes.max_count = 8;
	server->nodes.max_descriptors = 12;
	for (size_t i = 0; i < ARRAY_SIZE(known); i++)
		known[i] = i ? server->shares[0].root->id : FUSE_ROOT_ID;
	seen = 0;
	for (const char *name = "d\0f\0p\0l\0"; *name; name += 2)
		send_request(server, (const uint8_t[6]){ FUSE_LOOKUP, 15 }, (const void *)name, 2);
	return server;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct stat before;
	struct fs_server *server;
	struct stat after;

	if (!before.st_ino)
		CHECK(scratch_enter() && mkdir("/tmp/share", 0755) == 0 &&
		      mkdir("/tmp/outside", 0755) == 0 && stat("/tmp/outside", &before) == 0);
	server = start();
	while (size >= 6) {
		const size_t length = MIN(data[4] % 128U, size - 6);

		send_request(server, data, data + 6, length);
		data += 6 + length;
		size -= 6 + length;
	}
	fs_server_destroy(server);
	CHECK(umount2("/tmp/share", MNT_DETACH) == 0 && stat("/tmp/outside", &after) == 0);
	CHECK(memcmp(&before, &after, sizeof(before)) == 0);
	return 0;
}
