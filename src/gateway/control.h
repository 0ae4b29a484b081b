/*
 * The contract between the runtime and a container's monitor.
 *
 * The monitor is trusted, small, and reads nothing that the sandbox wrote. It keeps the deadline,
 * writes the audit log's start, timeout, oom and exit lines, and lays out the inner network. With a
 * network section it starts the gateway as its child, which is jailed and handles the traffic. If
 * either of the two ends, the other kills the container. Both end by themselves when init does, and
 * `delete` should give the monitor a second to write its last lines before it kills their cgroup.
 *
 *   create   Start MONITOR_PROGRAM ROOT ID as early as the state directory exists, in the runtime's
 *            own namespaces, with the descriptors below and no others. It calls setsid() itself.
 *            As each becomes available, send on MONITOR_FD_CREATOR, and wait for nothing:
 *              MONITOR_OUTER  the engine's network namespace. Leave it out if that is the host's
 *              MONITOR_INNER  the workload's. Leave it out, and the monitor has no gateway: so for
 *                             a container that has joined another's network
 *              MONITOR_INIT   last, once the record holds init's pid. No descriptor
 *            If that socket closes before MONITOR_INIT, the monitor exits.
 *   start    Connect to MONITOR_SOCKET, send MONITOR_START, and read a monitor_reply before the
 *            workload may run. It reports any failure so far. The deadline counts from here.
 *   exec     The runtime writes that line itself, with audit.h.
 *
 * The inner namespace is a new one, owned by the container's user namespace, and the runtime need
 * set nothing in it. The monitor raises its loopback, gives that GATEWAY_ADDRESS and the outer
 * namespace's addresses, routes every other address to it, and has nftables hand such connections
 * to one listening socket (TPROXY), whose local address is then the original destination. Port 53
 * is answered on every address. Who tears this down has no network: there is no link.
 *
 * For a microVM the runtime adds a tap there, with GATEWAY_ADDRESS/GUEST_PREFIX_LENGTH. The guest
 * has GUEST_ADDRESS, a default route through the tap, and sends its loopback's DNS queries to
 * GATEWAY_ADDRESS. Inbound connections are dialled to GUEST_ADDRESS, or, if they came to the outer
 * loopback (port-forward), to the inner 127.0.0.1, from where the runtime carries them on.
 *
 * policy->forwards are the monitor's work. The hosts that were denied are in the audit log.
 */
#pragma once

#include <stdint.h>

#include "base/error.h"

#define MONITOR_PROGRAM PKGLIBEXECDIR "/agentbox-monitor"
#define MONITOR_SOCKET "monitor" /* in the container's state directory */

/* From the range for benchmarks (RFC 2544), as are the made-up addresses of names. */
#define GATEWAY_ADDRESS "198.18.0.1"
#define GUEST_ADDRESS "198.18.0.2"
enum {
	GUEST_PREFIX_LENGTH = 30
};

/* 0 to 2 are /dev/null, and so is any of these that does not apply. */
enum monitor_fd {
	MONITOR_FD_CREATOR = 3, /* one end of a SOCK_SEQPACKET pair */
	MONITOR_FD_LISTENER,    /* SOCK_SEQPACKET, listening at MONITOR_SOCKET */
	MONITOR_FD_POLICY, /* a file or memfd with policy_encode()'s text; read from offset 0 */
	/*
	 * If policy_ends_tls(): the bundle that the sandbox trusts, open for writing. The
	 * runtime writes the roots and the extra CAs. The sandbox's own CA is written at that
	 * offset before the reply to MONITOR_START. Other policies wait for no key, nor for the
	 * gateway.
	 */
	MONITOR_FD_TRUST,
	/*
	 * The sources of the config's mounts on /etc/resolv.conf and /etc/hosts, or else the host's
	 * files. They are read once, at MONITOR_START. The sandbox must not be able to write them,
	 * or it would choose the resolver of its next start.
	 */
	MONITOR_FD_RESOLV_CONF,
	MONITOR_FD_HOSTS,
	MONITOR_FD_COUNT
};

/* A message is one of these as a byte, by socket_send(). */
enum monitor_message {
	MONITOR_OUTER = 1,
	MONITOR_INNER,
	MONITOR_INIT,
	MONITOR_START,
};

struct monitor_reply {
	int32_t result; /* 0, or a negative errno */
	char error[ERROR_TEXT_SIZE];
};
