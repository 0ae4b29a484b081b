#include "container/user_namespaces.h"

#include <sched.h>
#include <sys/mount.h>
#include <sys/wait.h>

#include "base/fd.h"
#include "base/privilege.h"
#include "base/text.h"

enum {
	NOBODY = 65534
};

static const struct {
	const char *sysctl, *value;
	struct obstacle obstacle;
} settings[] = {
	{ "/proc/sys/user/max_user_namespaces",
	  "0\n",
	  { "user.max_user_namespaces is 0", "sudo sysctl user.max_user_namespaces=15000" } },
	{ "/proc/sys/kernel/unprivileged_userns_clone",
	  "0\n",
	  { "kernel.unprivileged_userns_clone is 0",
	    "sudo sysctl kernel.unprivileged_userns_clone=1" } },
	{ "/proc/sys/kernel/apparmor_restrict_unprivileged_userns",
	  "1\n",
	  { "AppArmor lets only programs with a profile use them "
	    "(kernel.apparmor_restrict_unprivileged_userns)",
	    "sudo cp " PKGDATADIR "/apparmor/agentbox /etc/apparmor.d/ && "
	    "sudo apparmor_parser -r /etc/apparmor.d/agentbox" } },
};

static const struct obstacle unexplained = {
	"the kernel refuses them, as it does in a chroot and under most containers' seccomp "
	"profiles",
	"run agentbox on the host, with a kernel that has CONFIG_USER_NS",
};

/* Ubuntu lets the namespace be made, and then denies its capabilities. The mount finds that out. */
static bool try_as_user(void)
{
	if (!is_rootless() && setresuid(NOBODY, NOBODY, NOBODY) < 0)
		return false;
	return unshare(CLONE_NEWUSER | CLONE_NEWNS) == 0 &&
	       mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) == 0;
}

const struct obstacle *user_namespace_obstacle(void)
{
	autoarena struct arena arena = {};
	const pid_t child = fork();
	struct buffer value;
	int status;

	if (child == 0)
		_exit(try_as_user() ? EXIT_SUCCESS : EXIT_FAILURE);
	if (child > 0 && waitpid(child, &status, 0) == child && status == 0)
		return nullptr;
	FOREACH_IN_TABLE (setting, settings)
		if (file_read(&arena, AT_FDCWD, setting->sysctl, 64, &value) == 0 &&
		    streq(value.data, setting->value))
			return &setting->obstacle;
	return &unexplained;
}
