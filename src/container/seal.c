#include "container/seal.h"

#include <limits.h>
#include <link.h>
#include <linux/magic.h>
#include <sys/auxv.h>
#include <sys/capability.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/vfs.h>

#include "base/error.h"
#include "base/fd.h"
#include "base/text.h"
#include "container/tree.h"

enum {
	SEALS = F_SEAL_SEAL | F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_WRITE,
	EXECUTABLE = 0x10, /* MFD_EXEC, which vm.memfd_noexec asks for since Linux 6.3 */
};

static bool is_sealed(int program)
{
	const char *invoked_as = (const char *)getauxval(AT_EXECFN); /* NOLINT(*-no-int-to-ptr) */
	struct statfs filesystem;
	int seals;

	/* Any other read-only overlay may have an upper layer, and could be made writable again. */
	if (text_after(invoked_as, "/dev/fd/") && fstatfs(program, &filesystem) == 0 &&
	    filesystem.f_type == OVERLAYFS_SUPER_MAGIC && (filesystem.f_flags & ST_RDONLY))
		return true;
	seals = fcntl(program, F_GET_SEALS);
	return seals >= 0 && (seals & SEALS) == SEALS;
}

/* A caller with no capability cannot give a container root's id, or any power over root's files. */
static bool is_out_of_reach(int program)
{
	struct stat info;
	cap_t held, none;
	bool powerless;

	if (geteuid() == 0 || getuid() == 0 || fstat(program, &info) < 0 || info.st_uid != 0 ||
	    (info.st_mode & (S_IWGRP | S_IWOTH)))
		return false;
	held = allocated(cap_get_proc());
	none = allocated(cap_init());
	powerless = cap_compare(held, none) == 0;
	cap_free(held);
	cap_free(none);
	return powerless;
}

/*
 * An overlay with no upper layer can never be written, and shares the file's pages, so nothing is
 * copied. It needs a second layer; the program is found in the first, so any directory will do.
 */
static int open_through_overlay(void)
{
	char path[PATH_MAX + 1] = "";
	autofree char *layers = nullptr;
	autoclose int overlay = -1;
	char *name;

	if (readlink("/proc/self/exe", path, PATH_MAX) < 0 || strpbrk(path, ":\\") ||
	    !(name = strrchr(path, '/')))
		return -1;
	*name++ = '\0';
	layers = xasprintf("lowerdir=%s/:/dev", path);
	TRY(overlay = tree_create("overlay", "overlay",
	                          (string_list){ (const char *[]){ layers, "xino=off" }, 2 },
	                          MOUNT_ATTR_RDONLY));
	return openat(overlay, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
}

/* An overlay shows no mounts, so it has another file where the program is mounted over one. */
static bool shows_program(int image, int program)
{
	struct stat shown, own;

	return fstat(image, &shown) == 0 && fstat(program, &own) == 0 &&
	       shown.st_size == own.st_size && shown.st_ctim.tv_sec == own.st_ctim.tv_sec &&
	       shown.st_ctim.tv_nsec == own.st_ctim.tv_nsec;
}

/* Symbols and debugging information follow, and are not needed to run. */
static size_t loaded_size(void)
{
	const ElfW(Phdr) *segments = (const void *)getauxval(AT_PHDR); /* NOLINT(*-no-int-to-ptr) */
	size_t size = 0;

	for (size_t i = 0; i < getauxval(AT_PHNUM); i++)
		if (segments[i].p_offset + segments[i].p_filesz > size)
			size = segments[i].p_offset + segments[i].p_filesz;
	return size;
}

static int copy_to_memory(int program)
{
	autoclose int copy = memfd_create("agentbox", MFD_CLOEXEC | MFD_ALLOW_SEALING | EXECUTABLE);
	size_t left = loaded_size();
	ssize_t sent;

	if (copy < 0 && errno == EINVAL)
		copy = memfd_create("agentbox", MFD_CLOEXEC | MFD_ALLOW_SEALING);
	while (copy >= 0 && left > 0 && (sent = sendfile(copy, program, nullptr, left)) > 0)
		left -= (size_t)sent;
	if (left > 0 || fcntl(copy, F_ADD_SEALS, SEALS) < 0)
		return fail_errno("make a sealed copy of the runtime");
	return fd_take(&copy);
}

int seal_executable(char *const *argv)
{
	autoclose int program = open("/proc/self/exe", O_RDONLY | O_CLOEXEC);
	autoclose int image = -1;

	if (program < 0)
		return fail_errno("open /proc/self/exe");
	if (is_sealed(program)) {
		prctl(PR_SET_NAME, program_invocation_short_name);
		return 0;
	}
	if (is_out_of_reach(program))
		return 0;
	image = open_through_overlay();
	if (image >= 0 && shows_program(image, program))
		fexecve(image, argv, environ);
	/* Not everyone may mount. The copy is as safe, and takes a millisecond longer. */
	fd_close(&image);
	TRY(image = copy_to_memory(program));
	fexecve(image, argv, environ);
	return fail_errno("execute the sealed copy of the runtime");
}
