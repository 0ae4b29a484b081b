/*
 * New files. Each is made with the caller's ids, so that the host's kernel applies its own rules
 * for setgid directories and quotas and the file is never seen with another owner. The guest has
 * already checked permission, with the caller's groups, and applied the umask.
 */
#include <linux/capability.h>
#include <sys/fsuid.h>
#include <sys/syscall.h>

#include "base/fd.h"
#include "vmm/fs/operations.h"

/* Makes something in `dir`, and returns as a system call does. */
typedef int maker(const struct fs_request *request, int dir);

static int set_ids(uid_t uid, gid_t gid)
{
	setfsgid(gid);
	setfsuid(uid);
	/* Neither reports failure, as for an id that the user namespace lacks. */
	return (uid_t)setfsuid((uid_t)-1) == uid && (gid_t)setfsgid((gid_t)-1) == gid ? 0 : -EPERM;
}

/* Leaving uid 0 clears the effective file capabilities, which stand in for the caller's groups. */
static int become_caller(const struct fs_request *request)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3];

	TRY(fs_result(syscall(SYS_capget, &header, sets)));
	TRY(set_ids(request->header.uid, request->header.gid));
	return fs_result(syscall(SYS_capset, &header, sets));
}

static int make_as_caller(struct fs_request *request, maker *make)
{
	const struct fs_server *server = request->server;
	const int dir = fs_node_fd(request->nodes, request->node);
	int result;

	TRY(dir);
	if (request->header.uid == server->uid && request->header.gid == server->gid)
		return fs_result(make(request, dir));
	result = become_caller(request);
	if (result == 0)
		result = fs_result(make(request, dir));
	setfsuid(server->uid);
	setfsgid(server->gid);
	return result;
}

static int make_and_enter(struct fs_request *request, maker *make)
{
	TRY(make_as_caller(request, make));
	return fs_enter(request, request->names[0], true, request->out);
}

static int make_directory(const struct fs_request *request, int dir)
{
	const struct fuse_mkdir_in *in = request->in;

	return mkdirat(dir, request->names[0], in->mode & ALLPERMS);
}

int fs_mkdir(struct fs_request *request)
{
	return make_and_enter(request, make_directory);
}

static int make_node(const struct fs_request *request, int dir)
{
	const struct fuse_mknod_in *in = request->in;

	return mknodat(dir, request->names[0], in->mode & (S_IFMT | ALLPERMS), 0);
}

int fs_mknod(struct fs_request *request)
{
	const struct fuse_mknod_in *in = request->in;

	if (!S_ISREG(in->mode) && !S_ISFIFO(in->mode) && !S_ISSOCK(in->mode))
		return -EPERM;
	return make_and_enter(request, make_node);
}

static int make_symlink(const struct fs_request *request, int dir)
{
	return symlinkat(request->names[1], dir, request->names[0]);
}

int fs_symlink(struct fs_request *request)
{
	return make_and_enter(request, make_symlink);
}

/* Takes `fd`. The reply is an entry followed by a handle, which nothing will use. */
static int reply_opened(struct fs_request *request, const char *name, int fd)
{
	autoclose int file = fd;
	struct fuse_entry_out *entry = request->out;
	struct fuse_open_out *handle = (void *)(entry + 1);
	struct statx status;
	struct fs_node *node;

	TRY(file);
	TRY(fs_stat(file, "", &status));
	TRY(fs_node_enter(request->nodes, request->node, name, &status, fd_take(&file), &node));
	fs_describe_entry(request->server, node, &status, entry);
	*handle = (struct fuse_open_out){ .open_flags = FOPEN_KEEP_CACHE };
	return sizeof(*entry) + sizeof(*handle);
}

/* Always exclusive, so that it cannot open a link or a special file that is already there. */
static int make_file(const struct fs_request *request, int dir)
{
	const struct fuse_create_in *in = request->in;

	return openat(dir, request->names[0], O_RDONLY | O_CREAT | O_EXCL | O_CLOEXEC,
	              in->mode & ALLPERMS);
}

int fs_create(struct fs_request *request)
{
	const struct fuse_create_in *in = request->in;
	const int fd = make_as_caller(request, make_file);

	/* The host made it first. This has the guest look again, and check its permissions. */
	if (fd == -EEXIST && !(in->flags & O_EXCL))
		return -ESTALE;
	return reply_opened(request, request->names[0], fd);
}

static int make_unnamed_file(const struct fs_request *request, int dir)
{
	const struct fuse_create_in *in = request->in;

	return openat(dir, ".", O_WRONLY | O_TMPFILE | O_CLOEXEC, in->mode & ALLPERMS);
}

int fs_tmpfile(struct fs_request *request)
{
	autoclose int fd = -1;

	if (!fs_nodes_may_pin(request->nodes, 2))
		return -ENFILE;
	fd = make_as_caller(request, make_unnamed_file);
	TRY(fd);
	return reply_opened(request, nullptr,
	                    fs_result(openat(AT_FDCWD, fs_path_of(fd).text, O_PATH | O_CLOEXEC)));
}

int fs_link(struct fs_request *request)
{
	const struct fuse_link_in *in = request->in;
	struct fs_node *node = fs_node_by_id(request->nodes, in->oldnodeid);
	struct statx status;

	if (!node)
		return -ESTALE;
	if (node->share != request->node->share)
		return -EXDEV;
	TRY(fs_node_fd(request->nodes, node));
	TRY(fs_node_fd(request->nodes, request->node));
	TRY(fs_result(linkat(AT_FDCWD, fs_path_of(node->fd).text, request->node->fd,
	                     request->names[0], AT_SYMLINK_FOLLOW)));
	TRY(fs_node_stat(request->nodes, node, &status));
	node->linked = true;
	return fs_enter(request, request->names[0], true, request->out);
}
