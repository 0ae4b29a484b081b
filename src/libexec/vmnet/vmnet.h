/*
 * A microVM's network. The engine has configured a network namespace, "the host side". Its
 * interfaces stay as they are; the guest gets twins of them, and nftables passes their frames to
 * and from a tap. No process relays anything.
 *
 * Engines also open sockets of their own on the host side, and expect the container to be there.
 * The two kernels have the same addresses, so one end of such a flow goes by an alias:
 *
 *   who                  from            to                the guest sees
 *   port-forward         the host side   127.0.0.0/8       a client at LOOPBACK_ALIAS
 *   rootlessport         the host side   its own address   a client at ALIAS_4 or ALIAS_6
 *   Docker's resolver    the guest       RESOLVER          itself, as RESOLVER_CLIENT
 *
 * That resolver asks other name servers from the host side. It gets the ports from
 * FIRST_RESOLVER_PORT up, and answers to those stay on the host side.
 *
 * Under a network policy the host side is the inner namespace, which has no interface to twin. The
 * guest gets an address of its own and a route to the gateway, and only the first row applies.
 */
#pragma once

#include "base/fd.h"
#include "netlink/address.h"
#include "netlink/link.h"
#include "netlink/neighbour.h"
#include "netlink/route.h"

/* clang-format off */
#define LOOPBACK_ALIAS  (&(const struct ip){ 4, { 127, 254, 254, 254 } })
#define RESOLVER_CLIENT (&(const struct ip){ 4, { 127, 254, 254, 253 } })
#define RESOLVER        (&(const struct ip){ 4, { 127, 0, 0, 11 } })
/*
 * Published ports lead to these, so they are not loopback addresses, which programs trust. No host
 * has either: they are IPv4's dummy address (RFC 7600) and one of IPv6's discard prefix (RFC 6666).
 */
#define ALIAS_4         (&(const struct ip){ 4, { 192, 0, 0, 8 } })
#define ALIAS_6         (&(const struct ip){ 16, { 1, 0, [15] = 8 } })
/* clang-format on */

#define RESOLVER_PORTS "61440-65535"

enum {
	FIRST_RESOLVER_PORT = 61440,
	LOOPBACK_INDEX = 1,
};

struct interface {
	struct link link;
	address_list addresses;
	route_list routes;
	neighbour_list neighbours;
	bool has_ipv6;
	struct buffer accept_ra, autoconf; /* its settings of those names */
};

struct host_side {
	struct arena arena;
	int proc;
	bool is_inner;                     /* under a network policy */
	LIST(struct interface) interfaces; /* those that are up, but for the loopback */
	/* That with the largest MTU. Its twin is the guest's device, which carries the others. */
	const struct interface *carrier;
	uint16_t resolver_udp, resolver_tcp; /* where Docker's really listens; 0 if it is absent */
};

[[nodiscard]] int survey_host_side(struct netlink *netlink, struct host_side *side);

/* In place of a survey: the interface that a guest has behind a gateway. */
[[nodiscard]] int survey_inner(struct host_side *side);

/* The rules last as long as `owner`, a NETLINK_NETFILTER socket, or as an inner namespace. */
[[nodiscard]] int rules_apply(const struct host_side *side, const struct link *tap,
                              struct netlink *owner);

/* Writes what the guest has to do, as guest/network.h describes it. */
[[nodiscard]] int script_write(const struct host_side *side, FILE *script);
