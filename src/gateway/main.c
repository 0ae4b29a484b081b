#include <netinet/tcp.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/pidfd.h>
#include <sys/prctl.h>

#include "base/socket.h"
#include "gateway/inbound.h"
#include "gateway/jail.h"
#include "gateway/name_server.h"
#include "gateway/names.h"
#include "gateway/outbound.h"
#include "gateway/resolver.h"
#include "gateway/slots.h"
#include "gateway/tls.h"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>

/* The freed memory that it would keep by default is all that the gateway's cgroup allows. */
const char *__asan_default_options(void)
{
	return "quarantine_size_mb=16";
}
#endif

static struct slots slots = { .count = GATEWAY_FD_FORWARDS };

static bool is_given(enum gateway_fd slot)
{
	return slots.fds[slot] >= 0;
}

/* For this it is started early, before the monitor has the other descriptors. */
static int prepare_tls(void)
{
	const struct link_request ready = { LINK_READY };

	TRY(tls_init(fd_take(&slots.fds[GATEWAY_FD_TRUST])));
	TRY(socket_send(GATEWAY_FD_LINK, &ready, sizeof(ready), -1));
	slots_await_work(&slots);
	return slots_arrange(&slots);
}

static int load_settings(void)
{
	TRY(names_load_hosts(GATEWAY_FD_HOSTS));
	TRY(resolver_open(GATEWAY_FD_RESOLV_CONF));
	close(GATEWAY_FD_POLICY);
	close(GATEWAY_FD_HOSTS);
	close(GATEWAY_FD_RESOLV_CONF);
	return 0;
}

static int enter_outer_network(void)
{
	TRY(addresses_collect(&gateway.arena, &gateway.own_addresses));
	if (!is_given(GATEWAY_FD_OUTER))
		return 0;
	if (setns(GATEWAY_FD_OUTER, CLONE_NEWNET) < 0)
		return fail_errno("enter the engine's network namespace");
	close(GATEWAY_FD_OUTER);
	return addresses_collect(&gateway.arena, &gateway.own_addresses);
}

/* Either init has ended, or the monitor has died and init must. */
static void on_link_end(int, short, void *)
{
	pidfd_send_signal(GATEWAY_FD_INIT, SIGKILL, nullptr, 0);
	connections_drain();
}

static void listen_to_all(void)
{
	journal_open(is_given(GATEWAY_FD_AUDIT) ? GATEWAY_FD_AUDIT : -1);
	name_server_listen(GATEWAY_FD_DNS_DATAGRAMS);
	connections_listen(GATEWAY_FD_DNS_STREAMS, name_server_serve, nullptr);
	/* The way to the sandbox loses nothing, so pacing it, as BBR would, only costs time. */
	setsockopt(GATEWAY_FD_OUTBOUND, SOL_TCP, TCP_CONGESTION, "reno", strlen("reno"));
	connections_listen(GATEWAY_FD_OUTBOUND, outbound_start, nullptr);
	if (is_given(GATEWAY_FD_INBOUND))
		connections_listen(GATEWAY_FD_INBOUND, inbound_start, nullptr);
	FOREACH (forward, gateway.policy.forwards)
		connections_listen(GATEWAY_FD_FORWARDS +
		                           (int)(forward - gateway.policy.forwards.items),
		                   inbound_start_forward, forward);
	event_base_once(gateway.loop, GATEWAY_FD_LINK, EV_READ, on_link_end, nullptr, nullptr);
}

static int run(void)
{
	TRY(policy_receive(&gateway.arena, GATEWAY_FD_POLICY, &gateway.policy));
	if (is_given(GATEWAY_FD_TRUST))
		TRY(prepare_tls());
	gateway.loop = event_base_new();
	if (!gateway.loop)
		return fail_errno("make an event loop");
	TRY(connections_init());
	TRY(load_settings());
	TRY(enter_outer_network());
	TRY(jail_enter());
	listen_to_all();
	if (event_base_dispatch(gateway.loop) < 0)
		return fail_errno("wait for events");
	connections_close_all();
	journal_flush();
	return 0;
}

int main(int argc, char **argv)
{
	/* Before anything is opened in an absent one's place. */
	for (int fd = 0; fd < SLOT_COUNT; fd++)
		slots.fds[fd] = fd < GATEWAY_FD_FORWARDS && fcntl(fd, F_GETFD) >= 0 ? fd : -1;
	if (argc != 2 || !is_given(GATEWAY_FD_POLICY)) {
		(void)fputs("agentbox-gateway is started by agentbox\n", stderr);
		return EXIT_FAILURE;
	}
	/* At once: the workload may run for long before the first packet brings on the jail. */
	prctl(PR_SET_DUMPABLE, 0);
	gateway.id = argv[1];
	(void)signal(SIGPIPE, SIG_IGN);
	if (run() < 0)
		gateway_fail();
	_exit(EXIT_SUCCESS);
}
