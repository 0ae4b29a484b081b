/* Copies a request out of guest memory, checks its shape, and hands it to its operation. */
#include "vmm/fs/server.h"

#include <string.h>
#include <sys/param.h>

#include "vmm/fs/operations.h"

enum {
	OLDEST_MINOR = 33, /* the first with FUSE_HANDLE_KILLPRIV_V2 */
	NEWEST_MINOR = 37,
	/*
	 * With KILLPRIV_V2 the guest remembers that a file has no security.capability, and does not
	 * ask before each write. AUTO_INVAL_DATA drops cached pages and listings on a new mtime.
	 */
	FEATURES = FUSE_ASYNC_READ | FUSE_BIG_WRITES | FUSE_AUTO_INVAL_DATA | FUSE_DO_READDIRPLUS |
	           FUSE_ASYNC_DIO | FUSE_PARALLEL_DIROPS | FUSE_MAX_PAGES | FUSE_CACHE_SYMLINKS |
	           FUSE_HANDLE_KILLPRIV_V2,
};

static int negotiate(struct fs_request *request)
{
	const struct fuse_init_in *in = request->in;
	struct fuse_init_out *out = request->out;

	if (in->major != FUSE_KERNEL_VERSION || in->minor < OLDEST_MINOR)
		return -EPROTO;
	*out = (struct fuse_init_out){
		.major = FUSE_KERNEL_VERSION,
		.minor = MIN(in->minor, NEWEST_MINOR),
		.max_readahead = in->max_readahead,
		.flags = in->flags & FEATURES,
		.max_background = 64,
		.congestion_threshold = 48,
		.max_write = FS_MAX_DATA,
		.time_gran = 1,
		.max_pages = FS_MAX_PAGES,
	};
	return sizeof(*out);
}

static int accept_it(struct fs_request *)
{
	return 0;
}

static int lack_attribute(struct fs_request *)
{
	return -ENODATA;
}

enum traits {
	ANY_NODE = 1 << 0,   /* the header's node is not looked up */
	NO_REPLY = 1 << 1,   /* not even for an error */
	DATA_STAYS = 1 << 2, /* what follows the fixed arguments is read in place */
	DATA_OUT = 1 << 3,   /* the reply is written in place */
};

struct operation {
	fs_operation *serve;
	size_t in_size;
	size_t out_size;     /* the room that it must have before it changes anything */
	const char *strings; /* a letter for each: "n" is a name in a directory, "s" any other */
	fs_operation *serve_root;
	unsigned traits;
};

#define IN(name) sizeof(struct fuse_##name##_in)
#define OUT(name) sizeof(struct fuse_##name##_out)

/* The rest get ENOSYS, and the guest then does without them. */
static const struct operation operations[] = {
	[FUSE_INIT] = { negotiate, 4 * sizeof(uint32_t), OUT(init), .traits = ANY_NODE },
	[FUSE_DESTROY] = { accept_it, .traits = ANY_NODE },
	[FUSE_INTERRUPT] = { accept_it, .traits = ANY_NODE | NO_REPLY },
	[FUSE_RELEASE] = { accept_it, .traits = ANY_NODE },
	[FUSE_FORGET] = { fs_forget, IN(forget), .traits = ANY_NODE | NO_REPLY },
	[FUSE_BATCH_FORGET] = { fs_batch_forget, IN(batch_forget),
	                        .traits = ANY_NODE | NO_REPLY | DATA_STAYS },
	[FUSE_SYNCFS] = { fs_syncfs, .traits = ANY_NODE },

	[FUSE_LOOKUP] = { fs_lookup, 0, OUT(entry), "n", fs_root_lookup },
	[FUSE_GETATTR] = { fs_getattr, 0, OUT(attr), .serve_root = fs_root_getattr },
	[FUSE_SETATTR] = { fs_setattr, IN(setattr), OUT(attr) },
	[FUSE_STATFS] = { fs_statfs, 0, OUT(statfs), .serve_root = fs_root_statfs },
	[FUSE_READLINK] = { fs_readlink },
	[FUSE_READDIR] = { fs_readdir, IN(read), .serve_root = fs_root_readdir },
	[FUSE_READDIRPLUS] = { fs_readdir, IN(read), .serve_root = fs_root_readdir },

	[FUSE_CREATE] = { fs_create, IN(create), OUT(entry) + OUT(open), "n" },
	[FUSE_TMPFILE] = { fs_tmpfile, IN(create), OUT(entry) + OUT(open) },
	[FUSE_MKNOD] = { fs_mknod, IN(mknod), OUT(entry), "n" },
	[FUSE_MKDIR] = { fs_mkdir, IN(mkdir), OUT(entry), "n" },
	[FUSE_SYMLINK] = { fs_symlink, 0, OUT(entry), "ns" },
	[FUSE_LINK] = { fs_link, IN(link), OUT(entry), "n" },
	[FUSE_UNLINK] = { fs_unlink, 0, 0, "n" },
	[FUSE_RMDIR] = { fs_unlink, 0, 0, "n" },
	[FUSE_RENAME] = { fs_rename, IN(rename), 0, "nn" },
	[FUSE_RENAME2] = { fs_rename, IN(rename2), 0, "nn" },

	[FUSE_READ] = { fs_read, IN(read), .traits = DATA_OUT },
	[FUSE_WRITE] = { fs_write, IN(write), OUT(write), .traits = DATA_STAYS },
	[FUSE_FSYNC] = { fs_fsync, IN(fsync) },
	[FUSE_FSYNCDIR] = { fs_fsync, IN(fsync), .serve_root = accept_it },
	[FUSE_FALLOCATE] = { fs_fallocate, IN(fallocate) },
	[FUSE_LSEEK] = { fs_lseek, IN(lseek), OUT(lseek) },
	[FUSE_COPY_FILE_RANGE] = { fs_copy_file_range, IN(copy_file_range), OUT(write) },

	[FUSE_GETXATTR] = { fs_getxattr, IN(getxattr), 0, "s", lack_attribute },
	[FUSE_LISTXATTR] = { fs_listxattr, IN(getxattr), .serve_root = lack_attribute },
	[FUSE_SETXATTR] = { fs_setxattr, FUSE_COMPAT_SETXATTR_IN_SIZE, 0, "s" },
	[FUSE_REMOVEXATTR] = { fs_removexattr, 0, 0, "s" },
};

static int take_string(struct fs_request *request, bool is_name, const char **out)
{
	const size_t length = strnlen(request->rest, request->rest_size);

	if (length == request->rest_size || (is_name && !fs_is_component(request->rest)))
		return -EINVAL;
	if (is_name && length > NAME_MAX)
		return -ENAMETOOLONG;
	*out = request->rest;
	request->rest += length + 1;
	request->rest_size -= length + 1;
	return 0;
}

static int take_arguments(struct fs_request *request, const struct operation *operation)
{
	const struct fuse_in_header *header = &request->header;
	char *copy = (char *)request->server->arguments;
	size_t size;

	if (header->len < sizeof(*header) + operation->in_size ||
	    header->len > fs_buffers_size(request->readable))
		return -EINVAL;
	size = operation->traits & DATA_STAYS ? operation->in_size : header->len - sizeof(*header);
	if (size > FS_MAX_ARGUMENTS)
		return -E2BIG;
	fs_buffers_read(request->readable, sizeof(*header), copy, size);
	request->in = copy;
	request->rest = copy + operation->in_size;
	request->rest_size = size - operation->in_size;
	for (size_t i = 0; operation->strings && operation->strings[i]; i++)
		TRY(take_string(request, operation->strings[i] == 'n', &request->names[i]));
	return 0;
}

static int serve(struct fs_request *request, const struct operation *operation)
{
	if (!operation->serve)
		return -ENOSYS;
	TRY(take_arguments(request, operation));
	if (request->room < operation->out_size)
		return -EINVAL;
	request->nodes->request++;
	if (operation->traits & ANY_NODE)
		return operation->serve(request);
	if (request->header.nodeid == FUSE_ROOT_ID)
		return operation->serve_root ? operation->serve_root(request) : -EROFS;
	request->node = fs_node_by_id(request->nodes, request->header.nodeid);
	return request->node ? operation->serve(request) : -ESTALE;
}

static size_t reply(const struct fs_request *request, const struct operation *operation, int result)
{
	struct fuse_out_header header = { .len = sizeof(header), .unique = request->header.unique };

	if (result < 0 || (size_t)result > request->room) {
		header.error = result < 0 ? result : -ERANGE;
	} else {
		header.len += (uint32_t)result;
		if (!(operation->traits & DATA_OUT))
			fs_buffers_write(request->writable, sizeof(header), request->out,
			                 (size_t)result);
	}
	fs_buffers_write(request->writable, 0, &header, sizeof(header));
	return header.len;
}

size_t fs_server_handle(struct fs_server *server, const struct iovec *readable,
                        size_t readable_count, const struct iovec *writable, size_t writable_count)
{
	static const struct operation unknown;
	const struct operation *operation = &unknown;
	struct fs_request request = {
		.server = server,
		.nodes = &server->nodes,
		.out = server->reply,
		.readable = { readable, readable_count },
		.writable = { writable, writable_count },
	};
	const size_t room = fs_buffers_size(request.writable);

	if (fs_buffers_size(request.readable) < sizeof(request.header))
		return 0;
	fs_buffers_read(request.readable, 0, &request.header, sizeof(request.header));
	if (request.header.opcode < ARRAY_SIZE(operations))
		operation = &operations[request.header.opcode];
	if (operation->traits & NO_REPLY) {
		serve(&request, operation);
		return 0;
	}
	if (room < sizeof(struct fuse_out_header))
		return 0;
	request.room = room - sizeof(struct fuse_out_header);
	if (readable_count > FS_MAX_BUFFERS || writable_count > FS_MAX_BUFFERS)
		return reply(&request, operation, -E2BIG);
	return reply(&request, operation, serve(&request, operation));
}
