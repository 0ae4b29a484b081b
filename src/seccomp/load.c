#include "seccomp/filter.h"

#include <linux/seccomp.h>
#include <sys/syscall.h>

#include "base/error.h"

bool filter_flag_is_supported(unsigned long flag)
{
	/* The kernel checks the flags before it reads the program. One flag needs a listener. */
	if (flag != SECCOMP_FILTER_FLAG_TSYNC)
		flag |= SECCOMP_FILTER_FLAG_NEW_LISTENER;
	return syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flag, nullptr) < 0 && errno == EFAULT;
}

int filter_load(const struct oci_seccomp *profile, bpf_program program, int *listener)
{
	const struct sock_fprog code = { (unsigned short)program.count, program.items };
	/* There is one thread, so TSYNC has nothing to do, and it excludes a listener. */
	unsigned long flags = (unsigned long)profile->flags & ~SECCOMP_FILTER_FLAG_TSYNC;
	long result;

	if (profile->notifies)
		flags |= SECCOMP_FILTER_FLAG_NEW_LISTENER;
	else
		flags &= SECCOMP_FILTER_FLAG_LOG | SECCOMP_FILTER_FLAG_SPEC_ALLOW;
	result = syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &code);
	if (result < 0)
		return fail_errno("load the seccomp filter");
	*listener = profile->notifies ? (int)result : -1;
	return 0;
}
