/* While the container runs: the deadline, the gateway's requests, and the end. */
#include "gateway/monitor/monitor.h"

#include <signal.h>
#include <stdio.h>
#include <sys/pidfd.h>
#include <sys/timerfd.h>

#include "base/socket.h"
#include "gateway/audit.h"
#include "gateway/monitor/exit_status.h"
#include "gateway/monitor/secret_file.h"
#include "gateway/seal.h"
#include "vm/vm.h"

enum {
	GRACE_S = 5, /* from SIGTERM to SIGKILL */
	DEATH_WAIT_MS = 10 * 1000,
	MAX_OOM_LINES = 100,
};

static int doomed_init = -1;

static int answer(const struct monitor *monitor, const struct link_request *request, char *text)
{
	const struct policy *policy = &monitor->policy;
	const struct policy_proxy *proxy = policy->network ? policy->network->proxy : nullptr;

	if (request->kind == LINK_SECRET && request->index < policy->secrets.count)
		return secret_file_read(policy->secrets.items[request->index].file, text);
	if (request->kind == LINK_PROXY_LOGIN && proxy && proxy->credentials_file)
		return secret_file_read(proxy->credentials_file, text);
	if (request->kind == LINK_DIAL_INWARD)
		return network_dial_inward(&monitor->network, request->endpoint,
		                           container_is_vm(&monitor->container));
	return fail(EPROTO, "no such request");
}

static int serve_gateway(const struct monitor *monitor)
{
	const int link = monitor->standby.link;
	struct link_request request;
	struct link_reply reply;
	autoclose int fd = -1;
	int result;

	TRY(standby_hear(&monitor->standby, &request));
	reply.text[0] = '\0';
	result = answer(monitor, &request, reply.text);
	if (result < 0)
		(void)snprintf(reply.text, sizeof(reply.text), "%s", error_text());
	else if (request.kind == LINK_DIAL_INWARD)
		fd = result;
	reply.result = result < 0 ? result : 0;
	/* A gateway that read no replies could otherwise hold up the deadline. */
	if (fd_wait(link, POLLOUT, 0) <= 0)
		return fail(EPROTO, "the gateway reads no replies");
	return socket_send(link, &reply, offsetof(struct link_reply, text) + strlen(reply.text) + 1,
	                   fd);
}

static int set_timer(const struct monitor *monitor, uint64_t ms)
{
	const struct itimerspec when = { .it_value = { (time_t)(ms / 1000),
		                                       (long)(ms % 1000) * 1000000 } };

	return timerfd_settime(monitor->timer, 0, &when, nullptr) < 0 ? fail_errno("set a timer")
	                                                              : 0;
}

static void kill_init(int)
{
	/* NOLINTNEXTLINE(bugprone-signal-handler,cert-*): it is one system call */
	pidfd_send_signal(doomed_init, SIGKILL, nullptr, 0);
}

int monitor_arm(struct monitor *monitor)
{
	monitor->oom.poll.fd = -1;
	if (monitor->audit >= 0)
		TRY(oom_watch_open(&monitor->oom, &monitor->container.record.cgroup));
	doomed_init = monitor->container.pidfd;
	(void)signal(SIGALRM, kill_init);
	monitor->timer = timerfd_create(CLOCK_BOOTTIME, TFD_CLOEXEC);
	return set_timer(monitor, monitor->policy.timeout_ms);
}

static int signal_all(struct monitor *monitor, int signal)
{
	struct container *container = &monitor->container;

	return (container_is_vm(container) ? vm_kill : container_kill)(container, signal, true);
}

static int meet_deadline(struct monitor *monitor)
{
	autojson struct json_writer *line = audit_line(monitor->id, "timeout");
	const bool is_last = monitor->timed_out;

	monitor->timed_out = true;
	json_put_string(line, "signal", is_last ? "SIGKILL" : "SIGTERM");
	json_put_unsigned(line, "after_ms",
	                  monitor->policy.timeout_ms + (is_last ? GRACE_S * 1000 : 0));
	TRY(audit_write(monitor->audit, line));
	TRY(set_timer(monitor, is_last ? 0 : GRACE_S * 1000));
	if (is_last)
		return signal_all(monitor, SIGKILL);
	alarm(GRACE_S + 1); /* a hostile guest need not answer */
	if (signal_all(monitor, SIGTERM) < 0)
		pidfd_send_signal(monitor->container.pidfd, SIGTERM, nullptr, 0);
	return 0;
}

static int note_oom(struct monitor *monitor)
{
	autojson struct json_writer *line = audit_line(monitor->id, "oom");

	if (!oom_watch_fired(&monitor->oom) || ++monitor->ooms > MAX_OOM_LINES)
		return 0;
	return audit_write(monitor->audit, line);
}

static int serve_until_exit(struct monitor *monitor)
{
	TRY(seal_monitor());
	for (;;) {
		struct pollfd watched[] = {
			{ monitor->container.pidfd, POLLIN },
			monitor->oom.poll,
			{ monitor->timer, POLLIN },
			{ monitor->standby.link, POLLIN },
		};

		if (TEMP_FAILURE_RETRY(poll(watched, ARRAY_SIZE(watched), -1)) < 0)
			return fail_errno("poll");
		if (watched[1].revents)
			TRY(note_oom(monitor));
		if (watched[0].revents)
			return 0;
		if (watched[2].revents)
			TRY(meet_deadline(monitor));
		if (watched[3].revents)
			TRY(serve_gateway(monitor));
	}
}

/* Its lines come before the exit line. With the link shut for writing, it can ask for nothing. */
static void finish_gateway(const struct monitor *monitor)
{
	shutdown(monitor->standby.link, SHUT_WR);
	if (fd_wait(monitor->standby.link, 0, 2 * DRAIN_MS) <= 0)
		kill(monitor->standby.pid, SIGKILL);
}

int monitor_watch(struct monitor *monitor)
{
	const int result = serve_until_exit(monitor);
	autofree char *reason = result < 0 ? xasprintf("%s", error_text()) : nullptr;
	autojson struct json_writer *line = nullptr;
	int status = -1;

	/* In a shared PID namespace, others outlive init, and must not outlive the deadline. */
	if ((result < 0 ||
	     (monitor->policy.timeout_ms && !monitor->container.record.own_pid_namespace)) &&
	    signal_all(monitor, SIGKILL) < 0)
		kill_init(SIGKILL);
	if (monitor->audit >= 0 && fd_wait(monitor->container.pidfd, POLLIN, DEATH_WAIT_MS) > 0)
		status = exit_status_find(&monitor->container);
	finish_gateway(monitor);
	line = audit_line(monitor->id, "exit");
	if (status >= 0)
		json_put_signed(line, "status", status);
	if (monitor->ooms > MAX_OOM_LINES)
		json_put_unsigned(line, "ooms", monitor->ooms);
	audit_put_text(line, "reason", monitor->timed_out ? "its time limit was reached" : reason);
	TRY(audit_write(monitor->audit, line));
	return result;
}
