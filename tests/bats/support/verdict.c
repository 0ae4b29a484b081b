/*
 * verdict [i386:]NUMBER[,ARGUMENT]... ...
 *
 * Prints what the container's seccomp filter does with each system call: "allowed", the name of
 * an error, or "killed". No call is carried out, so the kernel's own refusals cannot pass for the
 * filter's. A second filter diverts the marked calls to this program, and loses to any refusal.
 */
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
	MARK = 0x5ecc0de, /* the fifth argument */
	DIVERTED = EHWPOISON,
};

static int listener;

static int divert_marked_calls(void)
{
	struct sock_filter code[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[4])),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, MARK, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_USER_NOTIF),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog program = { sizeof(code) / sizeof(*code), code };

	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0)
		return -1;
	return (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_NEW_LISTENER,
	                    &program, 0, 0);
}

static void *answer(void *unused)
{
	struct seccomp_notif call = {};

	while (ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &call) == 0) {
		struct seccomp_notif_resp response = { .id = call.id, .error = -DIVERTED };

		ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &response);
		memset(&call, 0, sizeof(call));
	}
	return unused;
}

static int error_of(char *call)
{
	char *const i386_call = strchr(call, ':');
	char *next = i386_call ? i386_call + 1 : call;
	unsigned long words[5] = {};

	for (int i = 0; i < 5 && next; i++)
		words[i] = strtoul(strsep(&next, ","), nullptr, 0);
#ifdef __x86_64__
	if (i386_call) {
		int result = (int)words[0];

		__asm__ volatile("int $0x80"
		                 : "+a"(result)
		                 : "b"(words[1]), "c"(words[2]), "d"(words[3]), "S"(words[4]),
		                   "D"(MARK)
		                 : "r8", "r9", "r10", "r11", "memory");
		return -result;
	}
#endif
	syscall((long)words[0], words[1], words[2], words[3], words[4], MARK);
	return errno;
}

int main(int argc, char **argv)
{
	pthread_t thread;

	listener = divert_marked_calls();
	if (listener < 0 || (errno = pthread_create(&thread, nullptr, answer, nullptr))) {
		perror("verdict");
		return EXIT_FAILURE;
	}
	for (int i = 1; i < argc; i++) {
		const pid_t child = fork();
		int status;

		if (child == 0)
			_exit(error_of(argv[i]));
		if (child < 0 || waitpid(child, &status, 0) < 0)
			return EXIT_FAILURE;
		if (WIFSIGNALED(status))
			puts("killed");
		else if (WEXITSTATUS(status) == DIVERTED)
			puts("allowed");
		else
			puts(strerrorname_np(WEXITSTATUS(status)));
	}
	return EXIT_SUCCESS;
}
