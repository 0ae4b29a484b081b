/*
 * Builds an nftables ruleset and applies it whole or not at all. Its tables belong to the socket:
 * nobody else can change them, and they go when its last descriptor is closed.
 *
 * Each call adds to the latest table, chain or rule. A rule is its matches and then its actions.
 */
#pragma once

#include <netinet/in.h> /* first, or the kernel's headers define its types too */

#include <linux/netfilter.h>
#include <linux/netfilter/nf_tables.h>

#include "netlink/ip.h"

/* The zero value is empty. */
struct ruleset {
	struct arena arena;
	LIST(void *) messages; /* each is a struct nlmsghdr */
	bool outlasts_socket;  /* then its tables are ordinary ones */
	uint8_t family;
	const char *table, *chain;
	struct nlattr *expressions; /* of the latest rule */
};

/* Takes a NETLINK_NETFILTER socket, and empties the ruleset. */
[[nodiscard]] int ruleset_apply(struct ruleset *rules, struct netlink *netlink);

void ruleset_table(struct ruleset *rules, uint8_t family, const char *name);

/*
 * The exception: a table that nobody owns, and that loses any rules it had. It goes with its
 * namespace, which spares the socket's last holder a wait of several milliseconds.
 */
void ruleset_lasting_table(struct ruleset *rules, uint8_t family, const char *name);

/* In an NFPROTO_NETDEV table: sees what `device` receives. */
void ruleset_ingress_chain(struct ruleset *rules, const char *device);

/* In an NFPROTO_INET table: sees each flow's first packet at NF_INET_PRE_ or _POST_ROUTING. */
void ruleset_nat_chain(struct ruleset *rules, uint32_t hook);

/* In an NFPROTO_INET table: sees every packet at NF_INET_PRE_ROUTING or NF_INET_LOCAL_OUT. */
void ruleset_filter_chain(struct ruleset *rules, uint32_t hook);

void ruleset_rule(struct ruleset *rules);

void rule_match_ethertype(struct ruleset *rules, uint16_t type);
void rule_match_transport(struct ruleset *rules, uint8_t protocol);
void rule_match_output(struct ruleset *rules, unsigned link);

/* Where in a packet, for rule_match_field(). */
struct packet_field {
	enum nft_payload_bases header;
	uint32_t offset, size;
};

/* `value` and `mask` have the field's size and the network's byte order. `mask` may be nullptr. */
void rule_match_field(struct ruleset *rules, struct packet_field field, enum nft_cmp_ops comparison,
                      const void *value, const void *mask);

/* NF_ACCEPT or NF_DROP. */
void rule_verdict(struct ruleset *rules, uint32_t verdict);

/* Answers "administratively prohibited". */
void rule_reject(struct ruleset *rules);

/* Gives a TCP packet, unchanged, to the transparent socket that listens on `port` (TPROXY). */
void rule_intercept(struct ruleset *rules, uint16_t port);

/* Send the frame, or a copy of it, out of a link as it is. */
void rule_forward(struct ruleset *rules, unsigned link);
void rule_copy(struct ruleset *rules, unsigned link);

/* Sends the packet out of a link in a new frame, addressed to that neighbour. */
void rule_forward_to(struct ruleset *rules, unsigned link, const struct ip *neighbour);

/* A port of 0 is left as it is. */
void rule_translate(struct ruleset *rules, enum nft_nat_types type, const struct ip *ip,
                    uint16_t port);
