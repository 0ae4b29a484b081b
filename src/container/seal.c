#include "container/seal.h"

#include <limits.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/sendfile.h>

#include "base/error.h"
#include "base/fd.h"

enum {
	SEALS = F_SEAL_SEAL | F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_WRITE,
	EXECUTABLE = 0x10, /* MFD_EXEC, which vm.memfd_noexec asks for since Linux 6.3 */
};

static int copy_to_memory(int program)
{
	autoclose int copy = memfd_create("agentbox", MFD_CLOEXEC | MFD_ALLOW_SEALING | EXECUTABLE);
	ssize_t sent = -1;

	if (copy < 0 && errno == EINVAL)
		copy = memfd_create("agentbox", MFD_CLOEXEC | MFD_ALLOW_SEALING);
	while (copy >= 0 && (sent = sendfile(copy, program, NULL, INT_MAX)) > 0)
		continue;
	if (sent < 0 || fcntl(copy, F_ADD_SEALS, SEALS) < 0)
		return fail_errno("make a sealed copy of the runtime");
	return fd_take(&copy);
}

int seal_executable(char *const *argv)
{
	autoclose int program = open("/proc/self/exe", O_RDONLY | O_CLOEXEC);
	autoclose int image = -1;
	int seals;

	if (program < 0)
		return fail_errno("open /proc/self/exe");
	seals = fcntl(program, F_GET_SEALS);
	if (seals >= 0 && (seals & SEALS) == SEALS) {
		prctl(PR_SET_NAME, program_invocation_short_name);
		return 0;
	}
	TRY(image = copy_to_memory(program));
	fexecve(image, argv, environ);
	return fail_errno("execute the sealed copy of the runtime");
}
