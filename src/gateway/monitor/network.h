/*
 * Lays out the two network namespaces that control.h describes, and gives their listening sockets
 * to the standby. No restriction rests on the nftables rules: they only ever open a way, to a
 * listener of the gateway's, and do nothing once that has gone.
 */
#pragma once

#include "gateway/monitor/standby.h"
#include "netlink/netlink.h"
#include "policy/policy.h"

/* Descriptors that are absent are negative. */
struct network {
	int outer, inner;
	struct netlink routes, inner_rules, outer_rules;
	uint16_t inbound_port;
	in6_list shared; /* the outer namespace's addresses, which the inner one has too */
};

/* Enters the user namespace that owns the inner one, unless the caller has power over that. */
[[nodiscard]] int network_gain_access(const struct network *network);

/* All that does not depend on the engine. It leaves the caller in the inner namespace. */
[[nodiscard]] int network_prepare(struct network *network, const struct policy *policy,
                                  const struct standby *standby);

/* The rest, once the engine has configured the outer namespace. */
[[nodiscard]] int network_open(struct network *network, struct arena *arena);

/* Returns a socket that is connecting to where the sandbox would serve `endpoint`. */
[[nodiscard]] int network_dial_inward(const struct network *network, struct endpoint endpoint,
                                      bool is_vm);
