#include "gateway/seal.h"

#include <fcntl.h>
#include <seccomp.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>

#include "gateway/link.h"

/* Allows a call, if an argument has a value under a mask. With no mask, it always does. */
struct permit {
	int call;
	unsigned argument;
	uint64_t mask, value;
};

/* clang-format off */
#define CALL(name) { SCMP_SYS(name) }
#define CALL_IF(name, argument, value) { SCMP_SYS(name), argument, UINT32_MAX, value }
#define CALL_WITHOUT(name, argument, bits) { SCMP_SYS(name), argument, bits, 0 }

static const struct permit common[] = {
	CALL(read), CALL(write), CALL(close), CALL(poll), CALL(ppoll), CALL(accept4), CALL(connect),
	CALL(sendmsg), CALL(recvmsg), CALL(setsockopt), CALL(getsockopt), CALL(shutdown),
	CALL(brk), CALL(munmap), CALL(mremap), CALL(madvise), CALL(futex), CALL(getrandom),
	CALL(getpid), CALL(clock_gettime), CALL(gettimeofday), CALL(restart_syscall),
	CALL(exit_group), CALL_WITHOUT(mmap, 2, PROT_EXEC), CALL_WITHOUT(mprotect, 2, PROT_EXEC),
	CALL_IF(socket, 0, AF_INET), CALL_IF(socket, 0, AF_INET6),
#ifdef __SANITIZE_ADDRESS__
	CALL(sigaltstack),
#endif
};

/* It reads secrets, and signals the container through its cgroup or its microVM. */
static const struct permit monitor[] = {
	CALL(openat), CALL(openat2), CALL(pread64), CALL(lseek), CALL(fcntl), CALL(flock),
	CALL(fstat), CALL(newfstatat), CALL(statx), CALL(statfs), CALL(fstatfs), CALL(getdents64),
	CALL(faccessat), CALL(faccessat2), CALL(getxattr), CALL(fgetxattr), CALL(ioctl),
	CALL(kill), CALL(pidfd_open), CALL(pidfd_send_signal), CALL(wait4), CALL(geteuid),
	CALL(alarm), CALL(setitimer), CALL(rt_sigreturn), CALL(timerfd_settime),
	CALL(clock_nanosleep), CALL(bind), CALL(socketpair), CALL_IF(socket, 0, AF_UNIX),
};

static const struct permit gateway[] = {
	CALL(epoll_wait), CALL(epoll_pwait), CALL(epoll_pwait2), CALL(epoll_ctl), CALL(splice),
	CALL(pipe2), CALL(writev), CALL(sendto), CALL(recvfrom), CALL(getsockname), CALL(getpeername), CALL(time),
	CALL_IF(fcntl, 1, F_GETFL), CALL_IF(fcntl, 1, F_SETFL), CALL_IF(fcntl, 1, F_SETFD),
	CALL_IF(fcntl, 1, F_SETPIPE_SZ), CALL_IF(pidfd_send_signal, 0, GATEWAY_FD_INIT),
};
/* clang-format on */

static int allow(scmp_filter_ctx filter, const struct permit *permits, size_t count)
{
	for (const struct permit *permit = permits; permit < permits + count; permit++)
		TRY(seccomp_rule_add(filter, SCMP_ACT_ALLOW, permit->call, permit->mask ? 1 : 0,
		                     SCMP_CMP(permit->argument, SCMP_CMP_MASKED_EQ, permit->mask,
		                              permit->value)));
	return 0;
}

static int seal(const struct permit *permits, size_t count)
{
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ERRNO(EPERM));
	int result = filter ? allow(filter, common, ARRAY_SIZE(common)) : -ENOMEM;

	if (result == 0)
		result = allow(filter, permits, count);
	if (result == 0)
		result = seccomp_load(filter);
	seccomp_release(filter);
	return result < 0 ? fail(-result, "load a seccomp filter: %s", strerror(-result)) : 0;
}

int seal_monitor(void)
{
	return seal(monitor, ARRAY_SIZE(monitor));
}

int seal_gateway(void)
{
	return seal(gateway, ARRAY_SIZE(gateway));
}
