/* A small file system that only this process sees, for the file server's test and its fuzzer. */
#pragma once

#include <sched.h>
#include <signal.h>
#include <sys/mount.h>

#include "base/fd.h"
#include "check.h"

static inline void map_to_root(const char *file, unsigned id)
{
	autofree char *map = xasprintf("0 %u 1", id);

	CHECK(file_write_setting(AT_FDCWD, file, map) == 0);
}

/* Covers /tmp with it. Returns false if this user may have no mount namespace. */
static inline bool scratch_enter(void)
{
	const uid_t uid = geteuid();
	const gid_t gid = getegid();

	if (unshare(CLONE_NEWNS) < 0) {
		if (unshare(CLONE_NEWUSER | CLONE_NEWNS) < 0 ||
		    file_write_setting(AT_FDCWD, "/proc/self/setgroups", "deny") < 0)
			return false;
		map_to_root("/proc/self/uid_map", uid);
		map_to_root("/proc/self/gid_map", gid);
	}
	CHECK(mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) == 0);
	CHECK(mount("scratch", "/tmp", "tmpfs", 0, "size=4m,nr_inodes=300000") == 0);
	return signal(SIGXFSZ, SIG_IGN) != SIG_ERR;
}

static inline int scratch_clone(const char *path)
{
	return open_tree(AT_FDCWD, path, OPEN_TREE_CLONE | AT_RECURSIVE);
}
