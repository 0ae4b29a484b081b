#include "vmm/jail.h"

#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/if_tun.h>
#include <linux/kvm.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <stdint.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/error.h"
#include "vmm/fs/server.h"
#include "vmm/stop.h"

/* Allows a call if the low half of one argument, masked, has a value. */
static const struct condition {
	uint32_t call, argument, mask, value;
} conditions[] = {
	{ SYS_ioctl, 1, UINT32_MAX, KVM_RUN },
	{ SYS_ioctl, 1, UINT32_MAX, KVM_IRQ_LINE },
	{ SYS_ioctl, 1, UINT32_MAX, TUNGETIFF },
	{ SYS_ioctl, 1, UINT32_MAX, TUNSETOFFLOAD },
	{ SYS_ioctl, 1, UINT32_MAX, TUNSETVNETHDRSZ },
	{ SYS_ioctl, 1, UINT32_MAX, FIONBIO },
	{ SYS_getsockopt, 2, UINT32_MAX, SO_TYPE },
	{ SYS_madvise, 2, UINT32_MAX, MADV_DONTNEED },
	{ SYS_mmap, 2, PROT_EXEC, 0 },
	{ SYS_mprotect, 2, PROT_EXEC, 0 },
};

/* clang-format off */
#define NUMBER(name) SYS_##name,
static const uint32_t calls[] = {
	SYS_epoll_wait, SYS_epoll_ctl, SYS_poll, SYS_futex, SYS_restart_syscall, SYS_exit_group,
	SYS_write, SYS_readv, SYS_writev, SYS_accept4, SYS_recvmsg, SYS_sendmsg, SYS_shutdown,
	FS_SYSTEM_CALLS(NUMBER)
#ifdef __SANITIZE_ADDRESS__
	SYS_sigaltstack, SYS_sched_yield,
#endif
};
/* clang-format on */

/* To stop the processors and read their state. That guest has run nothing but its own init. */
static const uint32_t calls_to_save[] = {
	SYS_ioctl,  SYS_rt_sigaction, SYS_rt_sigprocmask, SYS_rt_sigreturn,
	SYS_getpid, SYS_tgkill,       SYS_pause,          SYS_madvise,
};

struct program {
	struct sock_filter code[8 + 6 * ARRAY_SIZE(conditions) +
	                        2 * (ARRAY_SIZE(calls) + ARRAY_SIZE(calls_to_save))];
	unsigned short size;
};

static void emit(struct program *program, uint16_t code, uint32_t operand)
{
	program->code[program->size++] = (struct sock_filter)BPF_STMT(code, operand);
}

static void load(struct program *program, size_t offset)
{
	emit(program, BPF_LD | BPF_W | BPF_ABS, (uint32_t)offset);
}

static void unless_equal_skip(struct program *program, uint32_t value, uint8_t count)
{
	program->code[program->size++] =
		(struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, value, 0, count);
}

static void allow_if_equal(struct program *program, uint32_t value)
{
	unless_equal_skip(program, value, 1);
	emit(program, BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
}

static bool has_condition(uint32_t call)
{
	FOREACH_IN_TABLE (condition, conditions)
		if (condition->call == call)
			return true;
	return false;
}

/* The kernel caches the verdicts that depend on no argument, so a plain list costs nothing. */
static void compile(struct program *program, bool to_save)
{
	load(program, offsetof(struct seccomp_data, arch));
	program->code[program->size++] =
		(struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, AUDIT_ARCH_X86_64, 1, 0);
	emit(program, BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS);
	load(program, offsetof(struct seccomp_data, nr));
	FOREACH_IN_TABLE (condition, conditions) {
		unless_equal_skip(program, condition->call, 5);
		load(program,
		     offsetof(struct seccomp_data, args) + condition->argument * sizeof(uint64_t));
		emit(program, BPF_ALU | BPF_AND | BPF_K, condition->mask);
		allow_if_equal(program, condition->value);
		load(program, offsetof(struct seccomp_data, nr));
	}
	FOREACH_IN_TABLE (call, calls)
		if (!has_condition(*call))
			allow_if_equal(program, *call);
	FOREACH_IN_TABLE (call, calls_to_save)
		if (to_save)
			allow_if_equal(program, *call);
	emit(program, BPF_RET | BPF_K, SECCOMP_RET_TRAP);
}

/* The call has not been made, and the filter allows no change of this handler. */
static void explain(int, siginfo_t *info, void *)
{
	stop("the VMM tried system call %d, which its jail forbids", info->si_syscall);
}

int jail_seal(bool to_save)
{
	const struct sigaction action = { .sa_sigaction = explain, .sa_flags = SA_SIGINFO };
	struct program program = {};

	compile(&program, to_save);
	if (sigaction(SIGSYS, &action, nullptr) < 0 ||
	    syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC,
	            &(struct sock_fprog){ program.size, program.code }) != 0)
		return fail_errno("load the VMM's seccomp filter");
	return 0;
}
