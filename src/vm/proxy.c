#include "vm/proxy.h"

#include <signal.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/timerfd.h>
#include <termios.h>

#include "base/log.h"
#include "container/credentials.h"
#include "container/devices.h"
#include "vm/machine.h"
#include "vm/oom.h"
#include "vm/pod.h"

enum {
	PREPARE_TIMEOUT_MS = 5 * 60 * 1000, /* which a boot has to fit in, however busy the host */
	COMPLAINT_TIMEOUT_MS = 1000,
	STILL_RUNNING = 256,
	MACHINE_FAILED = 255,
};

void proxy_close(struct proxy *proxy)
{
	proxy->steps.fds[PROXY_LOG] = -1; /* which is only borrowed */
	FOREACH_IN_TABLE (fd, proxy->steps.fds)
		fd_close(fd);
}

int proxy_explain(const struct proxy *proxy, int result)
{
	const int complaints = proxy->steps.fds[PROXY_COMPLAINTS];
	char text[ERROR_TEXT_SIZE / 2], *end = text;
	ssize_t got;

	if (result != -EPIPE || complaints < 0)
		return result;
	while (end < text + sizeof(text) - 1 &&
	       fd_wait(complaints, POLLIN, COMPLAINT_TIMEOUT_MS) > 0 &&
	       (got = read(complaints, end, (size_t)(text + sizeof(text) - 1 - end))) > 0)
		end += got;
	if (end == text && machine_is_alive(proxy->steps.fds[PROXY_CONTROL]))
		return result;
	while (end > text && end[-1] == '\n')
		end--;
	*end = '\0'; /* NOLINT(*.ArrayBound): the loop stops at `text` */
	for (char *newline = text; (newline = strchr(newline, '\n'));)
		*newline = '|';
	return fail(EIO, "the microVM has stopped: %s", *text ? text : "its VMM was killed");
}

static uint32_t streams_to_carry(bool terminal)
{
	struct stat out, error;
	uint32_t carried = 0;

	for (int fd = 0; fd < GUEST_STREAM_COUNT; fd++)
		if (!device_is_null(fd))
			carried |= 1U << fd;
	/* One stream for both keeps their order. */
	if (terminal || (fstat(STDOUT_FILENO, &out) == 0 && fstat(STDERR_FILENO, &error) == 0 &&
	                 out.st_dev == error.st_dev && out.st_ino == error.st_ino))
		carried = (carried & ~(1U << STDERR_FILENO)) | GUEST_STDERR_TO_STDOUT;
	return carried;
}

static int expect(const struct proxy *proxy, enum guest_outcome outcome, int timeout_ms,
                  uint32_t *value)
{
	struct guest_reply reply;

	TRY(guest_reply_receive(proxy->session, timeout_ms, &reply));
	*value = reply.value;
	return reply.outcome == outcome ? 0 : fail(EPROTO, "the guest answered out of turn");
}

static int open_session(struct proxy *proxy, const struct guest_request *request)
{
	const int control = proxy->steps.fds[PROXY_CONTROL];
	uint32_t port;

	TRY(proxy->session = machine_connect(control, GUEST_PORT));
	TRY(guest_request_send(proxy->session, request));
	TRY(expect(proxy, GUEST_READY, PREPARE_TIMEOUT_MS, &port));
	for (int fd = 0; fd < GUEST_STREAM_COUNT; fd++) {
		proxy->streams[fd] = -1;
		if (!(request->value & 1U << fd))
			continue;
		TRY(proxy->streams[fd] = machine_connect(control, port));
		if (send(proxy->streams[fd], &(char){ (char)fd }, 1, MSG_NOSIGNAL) < 0 ||
		    fcntl(proxy->streams[fd], F_SETFL, O_NONBLOCK) < 0)
			return fail(EPIPE, "the guest has closed stream %d", fd);
	}
	return 0;
}

/* The guest's terminal does the editing and makes the signals. This one only carries bytes. */
static int make_terminal_raw(void)
{
	struct termios settings;

	if (tcgetattr(STDIN_FILENO, &settings) < 0)
		return fail_errno("process.terminal");
	cfmakeraw(&settings);
	return tcsetattr(STDIN_FILENO, TCSANOW, &settings) < 0 ? fail_errno("process.terminal") : 0;
}

int proxy_prepare(struct proxy *proxy, const struct launch *launch, enum guest_operation operation,
                  struct buffer json)
{
	/* Its ids stay, as a user namespace may have no root. */
	const struct oci_process powerless = { .user = { geteuid(), getegid() },
		                               .no_new_privileges = true };
	const bool in_pod = launch->container->record.vm_in_pod;
	const struct guest_request request = {
		.operation = operation,
		.value = streams_to_carry(launch->process->terminal) | (in_pod ? GUEST_IN_POD : 0),
		.id = launch->container->id,
		.json = json,
		.filter = { (char *)launch->filter.items,
		            launch->filter.count * sizeof(*launch->filter.items) },
	};

	if (in_pod)
		TRY(pod_check_process(launch->container, launch->process));
	proxy->terminal = launch->process->terminal;
	if (proxy->terminal)
		TRY(make_terminal_raw());
	/* Before the first word from the guest. */
	TRY(credentials_apply(&powerless, false));
	return proxy_explain(proxy, open_session(proxy, &request));
}

static int tell(const struct proxy *proxy, enum guest_operation operation, uint32_t value)
{
	return guest_request_send(proxy->session, &(struct guest_request){ operation, value });
}

static int send_size(const struct proxy *proxy)
{
	struct winsize size;

	if (!proxy->terminal || ioctl(STDERR_FILENO, TIOCGWINSZ, &size) < 0)
		return 0;
	return tell(proxy, GUEST_RESIZE, (uint32_t)size.ws_row << 16 | size.ws_col);
}

/* A guest that has gone is noticed on the session, where its last words are read first. */
static void pass_signal(const struct proxy *proxy, int signals)
{
	struct signalfd_siginfo info;

	if (read(signals, &info, sizeof(info)) != sizeof(info))
		return;
	if (info.ssi_signo == SIGWINCH && info.ssi_code == SI_KERNEL)
		(void)!send_size(proxy);
	/* Not what comes of the stand-in's own writes and children. */
	else if (info.ssi_pid != (uint32_t)getpid() &&
	         !(info.ssi_signo == SIGCHLD && info.ssi_code > 0))
		(void)!tell(proxy, GUEST_SIGNAL, info.ssi_signo);
}

static int hear(struct proxy *proxy)
{
	struct guest_reply reply;

	TRY(guest_reply_receive(proxy->session, GUEST_TIMEOUT_MS, &reply));
	if (reply.outcome == GUEST_EXITED)
		return (int)(reply.value & 0xff);
	if (reply.outcome == GUEST_OOM)
		oom_reenact(&proxy->steps.fds[PROXY_OOM_SCORE]);
	return STILL_RUNNING;
}

/* For the stand-in whose machine it is, to keep the guest's clock by. */
static int every_minute(void)
{
	const int timer = timerfd_create(CLOCK_BOOTTIME, TFD_CLOEXEC);

	timerfd_settime(timer, 0, &(struct itimerspec){ { 60 }, { 60 } }, nullptr);
	return timer;
}

/* The standard descriptors may be shared, so they stay blocking, and each gets a thread. */
static int carry_streams(struct proxy *proxy)
{
	/* Standard error stays open, for the stand-in's own last words. */
	const struct pump pumps[] = {
		{ STDIN_FILENO, proxy->streams[0], PUMP_CLOSES_FROM | PUMP_CLOSES_TO },
		{ proxy->streams[1], STDOUT_FILENO, PUMP_CLOSES_FROM | PUMP_CLOSES_TO },
		{ proxy->streams[2], STDERR_FILENO, PUMP_CLOSES_FROM },
	};

	for (int fd = 0; fd < GUEST_STREAM_COUNT; fd++) {
		if (proxy->streams[fd] < 0)
			continue;
		proxy->pumps[fd] = pumps[fd];
		errno = pthread_create(&proxy->carriers[fd], nullptr, pump_thread,
		                       &proxy->pumps[fd]);
		if (errno != 0)
			return fail_errno("start a thread for stream %d", fd);
	}
	return 0;
}

static int await_exit(struct proxy *proxy, int signals)
{
	enum {
		SESSION,
		SIGNALS,
		CLOCK,
		WATCHED
	};
	autoclose int minutes = proxy->steps.fds[PROXY_COMPLAINTS] < 0 ? -1 : every_minute();
	struct pollfd watched[WATCHED] = {
		[SESSION] = { proxy->session, POLLIN },
		[SIGNALS] = { signals, POLLIN },
		[CLOCK] = { minutes, POLLIN },
	};
	int status = STILL_RUNNING;

	while (status == STILL_RUNNING) {
		if (TEMP_FAILURE_RETRY(poll(watched, WATCHED, -1)) < 0)
			return fail_errno("poll");
		if (watched[SIGNALS].revents)
			pass_signal(proxy, signals);
		if (watched[CLOCK].revents && read(minutes, &(uint64_t){}, sizeof(uint64_t)) > 0)
			(void)!tell(proxy, GUEST_TIME, 0);
		if (watched[SESSION].revents)
			status = hear(proxy);
	}
	return status;
}

static int attend(struct proxy *proxy, int signals)
{
	int status;

	TRY(carry_streams(proxy));
	status = await_exit(proxy, signals);
	if (status < 0 && status != -EPIPE)
		return status;
	/* The status can overtake the last of the output. */
	for (int fd = STDOUT_FILENO; fd < GUEST_STREAM_COUNT; fd++)
		if (proxy->streams[fd] >= 0)
			pthread_join(proxy->carriers[fd], nullptr);
	/* A stream also ends when the VMM dies, with the rest of the output in it. */
	return status < 0 || machine_is_alive(proxy->steps.fds[PROXY_CONTROL])
	               ? status
	               : fail(EPIPE, "the VMM has gone");
}

int proxy_run(struct stand_in *self, struct launch *launch)
{
	struct proxy *proxy = (struct proxy *)self;
	uint32_t unused;
	int signals, result;
	sigset_t all;

	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, nullptr);
	signals = signalfd(-1, &all, SFD_CLOEXEC);
	if (signals < 0)
		return fail_errno("receive signals");
	result = tell(proxy, GUEST_START, 0);
	if (result == 0)
		result = send_size(proxy);
	if (result == 0 || result == -EPIPE) /* then it may have said why */
		result = expect(proxy, GUEST_DONE, -1, &unused);
	TRY(proxy_explain(proxy, result));
	fd_close(&launch->channel);

	result = proxy_explain(proxy, attend(proxy, signals));
	if (result >= 0)
		_exit(result);
	if (self->fds[PROXY_LOG] >= 0) {
		log_enable();
		log_failure();
	}
	_exit(MACHINE_FAILED);
}
