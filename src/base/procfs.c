#include "base/procfs.h"

#include <linux/magic.h>
#include <string.h>
#include <sys/mount.h>

#include "base/beneath.h"
#include "base/error.h"

int procfs_open(void)
{
	autoclose int proc = open("/proc", O_PATH | O_DIRECTORY | O_CLOEXEC);

	if (proc < 0)
		return fail_errno("open /proc");
	if (!fd_is_on(proc, PROC_SUPER_MAGIC))
		return fail(ENODEV, "/proc is not a proc file system");
	return fd_take(&proc);
}

static int mount_private_procfs(void)
{
	autoclose int context = fsopen("proc", FSOPEN_CLOEXEC);

	if (context < 0 || fsconfig(context, FSCONFIG_CMD_CREATE, nullptr, nullptr, 0) < 0)
		return -1;
	return fsmount(context, FSMOUNT_CLOEXEC, 0);
}

int procfs_open_file(int proc, const char *path, int flags)
{
	const int fd = beneath_open(proc, path, flags, BENEATH_SAME_MOUNT);
	autoclose int private = -1;

	if (fd != -EXDEV)
		return fd;
	/* When the host is itself a container, parts of its /proc are covered. */
	private = mount_private_procfs();
	if (private < 0)
		return fail(EXDEV, "/proc/%s is covered by another mount", path);
	return beneath_open(private, path, flags, BENEATH_SAME_MOUNT);
}

int procfs_read(struct arena *arena, int proc, const char *path, struct buffer *out)
{
	autoclose int fd = procfs_open_file(proc, path, O_RDONLY);

	TRY(fd);
	return fd_read_all(arena, fd, 1 << 20, out);
}

int procfs_write(int proc, const char *path, const char *value)
{
	autoclose int fd = procfs_open_file(proc, path, O_WRONLY);

	TRY(fd);
	if (write(fd, value, strlen(value)) < 0)
		return fail_errno("write \"%s\" to /proc/%s", value, path);
	return 0;
}
