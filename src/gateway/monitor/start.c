/* From the runtime's first message to the reply that lets the workload run. */
#include "gateway/monitor/monitor.h"

#include <poll.h>
#include <stdio.h>
#include <sys/prctl.h>

#include "base/socket.h"
#include "container/status.h"
#include "gateway/audit.h"
#include "gateway/control.h"
#include "gateway/monitor/secret_file.h"
#include "vm/vm.h"

enum {
	MAX_SETTINGS_SIZE = 16 << 20
};

static int load_policy(struct monitor *monitor)
{
	TRY(policy_receive(&monitor->arena, MONITOR_FD_POLICY, &monitor->policy));
	if (monitor->policy.audit)
		TRY(monitor->audit = audit_open(monitor->policy.audit));
	return 0;
}

static int prepare_gateway(struct monitor *monitor)
{
	const struct standby *standby = &monitor->standby;

	if (access(GATEWAY_PROGRAM, X_OK) < 0)
		return fail_errno(GATEWAY_PROGRAM);
	secret_files_pin(&monitor->arena, &monitor->policy);
	TRY(network_gain_access(&monitor->network));
	TRY(standby_start(&monitor->standby, monitor->id));
	TRY(standby_give(standby, GATEWAY_FD_POLICY, MONITOR_FD_POLICY));
	TRY(standby_give(standby, GATEWAY_FD_AUDIT, monitor->audit));
	/* The CA takes milliseconds, so it is made while the container is being set up. */
	if (policy_ends_tls(&monitor->policy)) {
		TRY(standby_give(standby, GATEWAY_FD_TRUST, MONITOR_FD_TRUST));
		TRY(standby_run_now(standby));
	}
	return network_prepare(&monitor->network, &monitor->policy, standby);
}

static int find_init(struct monitor *monitor)
{
	TRY(container_open(&monitor->container, monitor->root, monitor->id));
	TRY(status_find_init(&monitor->container));
	return monitor->container.pidfd < 0 ? fail(ESRCH, "the container has ended") : 0;
}

/*
 * After a failure it still follows the runtime, so that `start` can be told the reason. Returns
 * false if there will be no `start`.
 */
static bool follow_create(struct monitor *monitor, int *result)
{
	uint8_t message = 0;
	int fd;

	*result = load_policy(monitor);
	while (message != MONITOR_INIT) {
		if (socket_receive(MONITOR_FD_CREATOR, &message, sizeof(message), &fd) <= 0)
			return false;
		if (message == MONITOR_OUTER)
			monitor->network.outer = fd;
		if (message == MONITOR_INNER)
			monitor->network.inner = fd;
		if (message == MONITOR_INNER && *result == 0)
			*result = prepare_gateway(monitor);
	}
	close(MONITOR_FD_CREATOR);
	if (*result == 0 && !has_gateway(monitor))
		*result = standby_start(&monitor->standby, monitor->id);
	return find_init(monitor) == 0;
}

/* Returns the connection on which it came. */
static int await_start(const struct monitor *monitor)
{
	struct pollfd watched[] = { { MONITOR_FD_LISTENER, POLLIN },
		                    { monitor->container.pidfd, POLLIN } };

	while (TEMP_FAILURE_RETRY(poll(watched, ARRAY_SIZE(watched), -1)) > 0 &&
	       !watched[1].revents) {
		autoclose int connection =
			accept4(MONITOR_FD_LISTENER, nullptr, nullptr, SOCK_CLOEXEC);
		uint8_t message = 0;

		if (read(connection, &message, sizeof(message)) > 0 && message == MONITOR_START)
			return fd_take(&connection);
	}
	return fail(ESRCH, "the container has ended");
}

/* The gateway starts later, and by then the workload may have changed the file. */
static int give_copy(const struct monitor *monitor, unsigned slot, int file)
{
	autoarena struct arena arena = {};
	autoclose int copy = -1;
	struct buffer text;

	lseek(file, 0, SEEK_SET);
	if (fd_read_all(&arena, file, MAX_SETTINGS_SIZE, &text) < 0)
		return fail_within(-EIO, "the resolver's settings");
	TRY(copy = fd_in_memory(text.data, text.size));
	return standby_give(&monitor->standby, slot, copy);
}

static int open_gateway(struct monitor *monitor)
{
	const struct policy *policy = &monitor->policy;
	struct link_request ready;

	TRY(secret_files_check(policy));
	TRY(give_copy(monitor, GATEWAY_FD_RESOLV_CONF, MONITOR_FD_RESOLV_CONF));
	TRY(give_copy(monitor, GATEWAY_FD_HOSTS, MONITOR_FD_HOSTS));
	TRY(standby_release(&monitor->standby));
	TRY(network_open(&monitor->network, &monitor->arena));
	return policy_ends_tls(policy) ? standby_hear(&monitor->standby, &ready) : 0;
}

static int begin(struct monitor *monitor)
{
	autojson struct json_writer *line = audit_line(monitor->id, "start");

	if (chdir("/") < 0 || prctl(PR_SET_DUMPABLE, 0) < 0)
		return fail_errno("detach the monitor");
	TRY(standby_give(&monitor->standby, GATEWAY_FD_INIT, monitor->container.pidfd));
	if (has_gateway(monitor))
		TRY(open_gateway(monitor));
	TRY(monitor_arm(monitor));
	json_put_signed(line, "pid", monitor->container.record.pid);
	json_put_string(line, "isolation",
	                container_is_vm(&monitor->container) ? "vm" : "namespace");
	TRY(audit_write(monitor->audit, line));
	return 0;
}

int monitor_start(struct monitor *monitor)
{
	struct monitor_reply reply = {};
	autoclose int connection = -1;
	int result;

	if (!follow_create(monitor, &result))
		return -ESRCH;
	(void)snprintf(reply.error, sizeof(reply.error), "%s", result < 0 ? error_text() : "");
	TRY(connection = await_start(monitor));
	if (result == 0 && (result = begin(monitor)) < 0)
		(void)snprintf(reply.error, sizeof(reply.error), "%s", error_text());
	reply.result = result;
	TRY(socket_send(connection, &reply, sizeof(reply), -1));
	for (int fd = MONITOR_FD_LISTENER; fd < MONITOR_FD_COUNT; fd++)
		close(fd);
	return result;
}
