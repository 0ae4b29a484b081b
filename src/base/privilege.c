#include "base/privilege.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"

/* The kernel gives the first user namespace this inode number. */
constexpr uint32_t INITIAL_USER_NAMESPACE = 0xEFFFFFFDU;

bool is_rootless(void)
{
	static bool known, rootless;
	struct stat info;

	if (!known)
		rootless = geteuid() != 0 || (stat("/proc/self/ns/user", &info) == 0 &&
		                              info.st_ino != INITIAL_USER_NAMESPACE);
	known = true;
	return rootless;
}

const char *user_runtime_directory(void)
{
	const char *directory = getenv("XDG_RUNTIME_DIR");
	const char *user = getenv("USER");

	if (!is_set(directory) || !is_rootless() || (geteuid() == 0 && user && streq(user, "root")))
		return nullptr;
	return directory;
}
