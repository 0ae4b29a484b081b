#include <netinet/tcp.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/pidfd.h>

#include "base/socket.h"
#include "gateway/inbound.h"
#include "gateway/jail.h"
#include "gateway/name_server.h"
#include "gateway/names.h"
#include "gateway/outbound.h"
#include "gateway/resolver.h"
#include "gateway/tls.h"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>

/* The freed memory that it would keep by default is all that the gateway's cgroup allows. */
const char *__asan_default_options(void)
{
	return "quarantine_size_mb=16";
}
#endif

/* Noted before anything else is opened in an absent one's place. */
static bool given[GATEWAY_FD_FORWARDS];

static int load_settings(void)
{
	struct buffer text;

	lseek(GATEWAY_FD_POLICY, 0, SEEK_SET);
	TRY(fd_read_all(&gateway.arena, GATEWAY_FD_POLICY, JSON_MAX_SIZE, &text));
	TRY(policy_decode(&gateway.arena, text, &gateway.policy));
	TRY(names_load_hosts(GATEWAY_FD_HOSTS));
	TRY(resolver_open(GATEWAY_FD_RESOLV_CONF));
	close(GATEWAY_FD_POLICY);
	close(GATEWAY_FD_HOSTS);
	close(GATEWAY_FD_RESOLV_CONF);
	return given[GATEWAY_FD_TRUST] ? tls_init(GATEWAY_FD_TRUST) : 0;
}

static int enter_outer_network(void)
{
	TRY(addresses_collect(&gateway.arena, &gateway.own_addresses));
	if (!given[GATEWAY_FD_OUTER])
		return 0;
	if (setns(GATEWAY_FD_OUTER, CLONE_NEWNET) < 0)
		return fail_errno("enter the engine's network namespace");
	close(GATEWAY_FD_OUTER);
	return addresses_collect(&gateway.arena, &gateway.own_addresses);
}

/* Either init has ended, or the monitor has died and init must. */
static void on_link_end(UNUSED int fd, UNUSED short events, UNUSED void *context)
{
	pidfd_send_signal(GATEWAY_FD_INIT, SIGKILL, NULL, 0);
	connections_drain();
}

static void listen_to_all(void)
{
	journal_open(given[GATEWAY_FD_AUDIT] ? GATEWAY_FD_AUDIT : -1);
	name_server_listen(GATEWAY_FD_DNS_DATAGRAMS);
	connections_listen(GATEWAY_FD_DNS_STREAMS, name_server_serve, NULL);
	/* The way to the sandbox loses nothing, so pacing it, as BBR would, only costs time. */
	setsockopt(GATEWAY_FD_OUTBOUND, SOL_TCP, TCP_CONGESTION, "reno", strlen("reno"));
	connections_listen(GATEWAY_FD_OUTBOUND, outbound_start, NULL);
	if (given[GATEWAY_FD_INBOUND])
		connections_listen(GATEWAY_FD_INBOUND, inbound_start, NULL);
	FOREACH (forward, gateway.policy.forwards)
		connections_listen(GATEWAY_FD_FORWARDS +
		                           (int)(forward - gateway.policy.forwards.items),
		                   inbound_start_forward, forward);
	event_base_once(gateway.loop, GATEWAY_FD_LINK, EV_READ, on_link_end, NULL, NULL);
}

static int run(void)
{
	const struct link_request ready = { LINK_READY };

	gateway.loop = event_base_new();
	if (!gateway.loop)
		return fail_errno("make an event loop");
	TRY(connections_init());
	TRY(load_settings());
	TRY(enter_outer_network());
	TRY(jail_enter());
	listen_to_all();
	if (given[GATEWAY_FD_TRUST])
		TRY(socket_send(GATEWAY_FD_LINK, &ready, sizeof(ready), -1));
	if (event_base_dispatch(gateway.loop) < 0)
		return fail_errno("wait for events");
	connections_close_all();
	journal_flush();
	return 0;
}

int main(int argc, char **argv)
{
	for (int fd = 0; fd < GATEWAY_FD_FORWARDS; fd++)
		given[fd] = fcntl(fd, F_GETFD) >= 0;
	if (argc != 2 || !given[GATEWAY_FD_OUTBOUND]) {
		(void)fputs("agentbox-gateway is started by agentbox\n", stderr);
		return EXIT_FAILURE;
	}
	gateway.id = argv[1];
	(void)signal(SIGPIPE, SIG_IGN);
	if (run() < 0)
		gateway_fail();
	_exit(EXIT_SUCCESS);
}
