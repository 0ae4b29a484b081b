/* Extended attributes. */
#include <sys/param.h>
#include <sys/xattr.h>

#include "base/text.h"
#include "vmm/fs/operations.h"

/* Labels are how the host confines the VMM, so they are not the guest's to change. */
static int check_writable(const char *name)
{
	if (text_after(name, "user.") || text_after(name, "system.posix_acl_") ||
	    streq(name, "security.capability"))
		return 0;
	return -EOPNOTSUPP;
}

static size_t room_for_value(const struct fs_request *request)
{
	const struct fuse_getxattr_in *in = request->in;

	return MIN(in->size, FS_MAX_REPLY);
}

/* A request with no room asks for the size. */
static int reply_value(struct fs_request *request, ssize_t size)
{
	struct fuse_getxattr_out *out = request->out;

	if (size < 0 || room_for_value(request) > 0)
		return fs_result(size);
	*out = (struct fuse_getxattr_out){ .size = (uint32_t)size };
	return sizeof(*out);
}

int fs_getxattr(struct fs_request *request)
{
	const int fd = fs_node_fd(request->nodes, request->node);

	TRY(fd);
	return reply_value(request, getxattr(fs_path_of(fd).text, request->names[0], request->out,
	                                     room_for_value(request)));
}

int fs_listxattr(struct fs_request *request)
{
	const int fd = fs_node_fd(request->nodes, request->node);

	TRY(fd);
	return reply_value(request,
	                   listxattr(fs_path_of(fd).text, request->out, room_for_value(request)));
}

int fs_setxattr(struct fs_request *request)
{
	/* Only the first two fields were sent. */
	const struct fuse_setxattr_in *in = request->in;
	const int fd = fs_node_fd(request->nodes, request->node);

	TRY(fd);
	TRY(check_writable(request->names[0]));
	if (in->size > request->rest_size)
		return -EINVAL;
	return fs_result(setxattr(fs_path_of(fd).text, request->names[0], request->rest, in->size,
	                          (int)in->flags));
}

int fs_removexattr(struct fs_request *request)
{
	const int fd = fs_node_fd(request->nodes, request->node);

	TRY(fd);
	TRY(check_writable(request->names[0]));
	return fs_result(removexattr(fs_path_of(fd).text, request->names[0]));
}
