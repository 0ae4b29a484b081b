/* Paths in a root stay in it, whatever links it holds. */
#include "base/beneath.h"

#include <ftw.h>
#include <sys/stat.h>

#include "base/fd.h"
#include "check.h"

/* The working directory, which holds "root" and, beside it, "outside". */
static char *scratch;

static int remove_entry(const char *path, const struct stat *, int, struct FTW *)
{
	return remove(path);
}

static void remove_scratch(void)
{
	nftw(scratch, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
	free(scratch);
}

static int make_root(void)
{
	const char *temporary = getenv("TMPDIR");

	scratch = xasprintf("%s/agentbox-unit.XXXXXX", is_set(temporary) ? temporary : "/tmp");
	CHECK(mkdtemp(scratch) && atexit(remove_scratch) == 0 && chdir(scratch) == 0);
	CHECK(dir_make_all("root/etc", 0700) == 0 && mkdir("outside", 0700) == 0);
	CHECK(mknod("root/etc/file", S_IFREG | 0600, 0) == 0);
	CHECK(symlink("/etc", "root/absolute") == 0 && symlink("../../..", "root/etc/up") == 0);
	CHECK(symlink("../outside", "root/escape") == 0 && symlink("loop", "root/loop") == 0);
	CHECK(symlink("new/target", "root/etc/dangling") == 0);
	return open("root", O_PATH | O_CLOEXEC);
}

/* Whether `fd`, which it closes, is the file at `path` and has that type. */
static bool is_file(int fd, const char *path, mode_t type)
{
	autoclose int owned = fd;
	struct stat opened, named;

	return fd >= 0 && fcntl(owned, F_GETFD) == FD_CLOEXEC && fstat(owned, &opened) == 0 &&
	       lstat(path, &named) == 0 && opened.st_dev == named.st_dev &&
	       opened.st_ino == named.st_ino && (named.st_mode & S_IFMT) == type;
}

static void check_opening(int root)
{
	static const char *const ways[] = { "etc/file",         "/etc/file",
		                            "../../etc/./file", "absolute/file",
		                            "etc/up/etc/file",  "//absolute/../etc//file" };

	FOREACH_IN_TABLE (way, ways)
		CHECK_THAT(is_file(beneath_open(root, *way, O_RDONLY, 0), "root/etc/file", S_IFREG),
		           "%s", *way);
	CHECK(is_file(beneath_open(root, "", O_PATH, 0), "root", S_IFDIR));
	CHECK_FAILS(beneath_open(root, "escape", O_PATH, 0), ENOENT, "open escape");
	CHECK_FAILS(beneath_open(root, "../outside", O_PATH, 0), ENOENT, "outside");
	CHECK_FAILS(beneath_open(root, "loop", O_PATH, 0), ELOOP, "loop");
	CHECK_FAILS(beneath_open(root, "absolute/file", O_PATH, BENEATH_NO_SYMLINKS), ELOOP,
	            "symbolic link");
}

static void check_making(int root)
{
	const char *name;

	CHECK(is_file(beneath_open(root, "/a/b/c/", O_PATH, BENEATH_MAKE_DIR), "root/a/b/c",
	              S_IFDIR));
	CHECK(is_file(beneath_open(root, "a/d/e", O_PATH, BENEATH_MAKE_FILE), "root/a/d/e",
	              S_IFREG));
	CHECK(is_file(beneath_open(root, "absolute/dangling", O_PATH, BENEATH_MAKE_FILE),
	              "root/etc/new/target", S_IFREG));
	CHECK(is_file(beneath_open(root, "escape/made", O_PATH, BENEATH_MAKE_DIR),
	              "root/outside/made", S_IFDIR));
	CHECK(is_file(beneath_make_parent(root, "/f/g/last", &name), "root/f/g", S_IFDIR));
	CHECK_TEXT(name, "last");
	CHECK_FAILS(beneath_open(root, "etc/file/x", O_PATH, BENEATH_MAKE_DIR), ENOTDIR, "create");
	CHECK_FAILS(beneath_open(root, "loop/x", O_PATH, BENEATH_MAKE_DIR), ELOOP, "loop/x");
	CHECK(rmdir("outside") == 0); /* so it is still empty */
}

static void check_kernel_paths(void)
{
	autoclose int top = open("/", O_PATH | O_CLOEXEC);

	CHECK_FAILS(beneath_open(top, "proc/self/cwd", O_PATH, 0), ELOOP, "proc/self/cwd");
	CHECK_FAILS(beneath_open(top, "proc/self", O_PATH, BENEATH_SAME_MOUNT), EXDEV, "proc/self");
}

static void check_names(void)
{
	static const char *const cases[][2] = {
		{ "", "/" },
		{ "///", "/" },
		{ "..", "/" },
		{ "a", "/a" },
		{ "/a//b/", "/a/b" },
		{ "./a/./b/.", "/a/b" },
		{ "/a/b/../c", "/a/c" },
		{ "a/../../../b", "/b" },
		{ "/.../..a/.b", "/.../..a/.b" },
		{ "/long/name/../..", "/" },
	};
	autoarena struct arena arena = {};

	FOREACH_IN_TABLE (pair, cases)
		CHECK_TEXT(path_clean(&arena, (*pair)[0]), (*pair)[1]);
	CHECK(path_is_within("/proc", "/proc") && path_is_within("/proc/sys", "/proc"));
	CHECK(path_is_within("/proc", "/") && path_is_within("/", "/"));
	CHECK(!path_is_within("/process", "/proc") && !path_is_within("/", "/proc"));
}

int main(void)
{
	autoclose int root = make_root();

	check_opening(root);
	check_making(root);
	check_kernel_paths();
	check_names();
	return 0;
}
