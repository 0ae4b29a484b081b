/*
 * Makes the system calls that a shell cannot, and prints "ok" or the name of the error.
 *
 *   probe call [ARG...]    munlockall, which is harmless, unused, and ignores its arguments
 *   probe call32           the same through the i386 entry point
 *   probe thread           the same in a second thread; the first then prints "survived"
 *   probe trap             the same with a handler for SIGSYS, which prints "trapped"
 *   probe number N         system call N with all arguments zero
 *   probe open r|w PATH    open PATH for reading or writing
 *   probe notify TEXT      send a datagram to $NOTIFY_SOCKET
 *   probe keyring          print the serial number of the session keyring
 *   probe in-keyring CMD   print that of a new session keyring, and execute CMD in it
 */
#include <errno.h>
#include <fcntl.h>
#include <linux/keyctl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

static int report(long result)
{
	puts(result < 0 ? strerrorname_np(errno) : "ok");
	return 0;
}

static int call_number(long number, char **words)
{
	unsigned long args[6] = {};

	for (int i = 0; i < 6 && words[i]; i++)
		args[i] = strtoul(words[i], nullptr, 0);
	return report(syscall(number, args[0], args[1], args[2], args[3], args[4], args[5]));
}

static int call(char **words)
{
	return call_number(SYS_munlockall, words);
}

static int number(char **words)
{
	return call_number(strtol(words[0], nullptr, 10), words + 1);
}

#ifdef __x86_64__
static int call32(char **)
{
	enum {
		I386_MUNLOCKALL = 153
	};
	int result = I386_MUNLOCKALL;

	__asm__ volatile("int $0x80" : "+a"(result) : : "r8", "r9", "r10", "r11", "memory");
	errno = -result;
	return report(result);
}
#endif

static void *call_in_thread(void *words)
{
	call(words);
	return nullptr;
}

static int thread(char **words)
{
	pthread_t second;

	if (pthread_create(&second, nullptr, call_in_thread, words) ||
	    pthread_join(second, nullptr))
		return 1;
	puts("survived");
	return 0;
}

static void on_sigsys(int)
{
	static const char text[] = "trapped\n";

	_exit(write(STDOUT_FILENO, text, strlen(text)) < 0);
}

static int trap(char **words)
{
	(void)signal(SIGSYS, on_sigsys);
	return call(words);
}

static int open_path(char **words)
{
	return report(open(words[1], (*words[0] == 'w' ? O_WRONLY : O_RDONLY) | O_NONBLOCK));
}

static int notify(char **words)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	const char *path = getenv("NOTIFY_SOCKET");

	snprintf(address.sun_path, sizeof(address.sun_path), "%s", path ? path : "");
	return report(sendto(socket(AF_UNIX, SOCK_DGRAM, 0), words[0], strlen(words[0]), 0,
	                     (struct sockaddr *)&address, sizeof(address)));
}

static int keyring(char **)
{
	printf("%ld\n", syscall(SYS_keyctl, KEYCTL_GET_KEYRING_ID, KEY_SPEC_SESSION_KEYRING, 0));
	return 0;
}

static int in_keyring(char **words)
{
	if (syscall(SYS_keyctl, KEYCTL_JOIN_SESSION_KEYRING, nullptr) < 0)
		return 1;
	keyring(words);
	(void)fflush(stdout);
	return execvp(words[0], words);
}

static const struct {
	const char *name;
	int (*run)(char **words);
} commands[] = {
#ifdef __x86_64__
	{ "call32", call32 },
#endif
	{ "call", call },       { "thread", thread },         { "trap", trap },
	{ "number", number },   { "open", open_path },        { "notify", notify },
	{ "keyring", keyring }, { "in-keyring", in_keyring },
};

int main(int argc, char **argv)
{
	for (size_t i = 0; argc > 1 && i < sizeof(commands) / sizeof(*commands); i++)
		if (strcmp(argv[1], commands[i].name) == 0)
			return commands[i].run(argv + 2);
	(void)fputs("probe: unknown command\n", stderr);
	return 2;
}
