/*
 * The file server: FUSE as virtio-fs carries it, for a guest that may be hostile. Its root is a
 * read-only directory that lists the attached shares. It knows nothing of KVM or virtio.
 *
 * Threads: it takes no lock and starts no thread. Any thread may call it, one call at a time. A
 * call blocks for as long as the host's file system does, and may change the calling thread's
 * file system ids until it returns.
 *
 * The process: the server takes over its working directory and its umask, and neither may change
 * afterwards. It uses CHOWN, DAC_OVERRIDE, FOWNER, FSETID, SETUID, SETGID and SETFCAP if they are
 * permitted and effective. SIGXFSZ should be ignored. The first thread must stay alive, and cannot
 * rely on PR_SET_PDEATHSIG if it serves: a change of ids clears that.
 */
#pragma once

#include <stddef.h>
#include <sys/uio.h>

#include "base/macro.h"

/*
 * Every system call made after fs_server_create(), for a seccomp allow-list. The last line is
 * malloc's. None is made with a path of more than one component.
 */
/* clang-format off */
#define FS_SYSTEM_CALLS(X) \
	X(openat) X(close) X(statx) X(fstatfs) X(getdents64) X(lseek) X(readlinkat) \
	X(preadv) X(pwritev) X(fsync) X(fdatasync) X(syncfs) X(fallocate) \
	X(copy_file_range) X(ftruncate) X(fchmodat) X(fchownat) X(utimensat) \
	X(mkdirat) X(mknodat) X(symlinkat) X(linkat) X(unlinkat) X(renameat) X(renameat2) \
	X(getxattr) X(setxattr) X(listxattr) X(removexattr) \
	X(setfsuid) X(setfsgid) X(capget) X(capset) X(clock_gettime) \
	X(brk) X(mmap) X(munmap) X(mremap) X(madvise) X(mprotect) X(getrandom)
/* clang-format on */

enum {
	/* The most data in one request. The guest also keeps to its queue's size less four. */
	FS_MAX_PAGES = 256,
	/* The most buffers in either direction. A request with more is refused. */
	FS_MAX_BUFFERS = 1024,
};

/* How long the guest may believe what it was told. */
enum fs_cache {
	FS_CACHE_VOLUME, /* a change on the host shows within a second */
	FS_CACHE_IMAGE,  /* a container's root, which the host seldom changes */
};

struct fs_server;

/*
 * Returns a detached mount of this process's /proc/self/fd, through which the server reopens its
 * own descriptors. ".." does not lead out of it, so it reaches only what the process holds anyway.
 * Call it in the process that will serve (after the last fork), while a /proc that shows that
 * process is mounted and it still has CAP_SYS_ADMIN over its mount namespace.
 */
[[nodiscard]] int fs_open_own_descriptors(void);

/*
 * Takes `own_descriptors`, even on failure. Call it after the change of root and before seccomp:
 * it also uses fchdir, umask, geteuid and getegid. The server holds at most `max_descriptors` (32
 * or more) at once, so pass what RLIMIT_NOFILE leaves; a few thousand are plenty.
 */
[[nodiscard]] int fs_server_create(int own_descriptors, unsigned max_descriptors,
                                   struct fs_server **out);
void fs_server_destroy(struct fs_server *server);

/*
 * Shows `tree`, an open_tree() clone of a directory or a file, as /NAME. Takes `tree`, even on
 * failure. Read-only is the mount's business. A submount has the policy FS_CACHE_VOLUME. The same
 * thing can be attached again under its name, and is writable from the first writable tree on.
 */
[[nodiscard]] int fs_server_attach(struct fs_server *server, const char *name, int tree,
                                   enum fs_cache cache);

/* Undoes one attach. After the last, what the guest still holds of the share gives ESTALE. */
[[nodiscard]] int fs_server_detach(struct fs_server *server, const char *name);

/*
 * Serves one request, from either queue, and returns the bytes written to `writable`: 0 for a
 * request that has no reply or no room for one. The buffers may change meanwhile, and may be cut
 * anywhere; the two arrays themselves must be the caller's own.
 */
size_t fs_server_handle(struct fs_server *server, const struct iovec *readable,
                        size_t readable_count, const struct iovec *writable, size_t writable_count);

/*
 * For templates. A server that has never had a share keeps nothing from the guest's FUSE_INIT or
 * from any other request, so a new server can take over a restored guest with no saved state.
 */
