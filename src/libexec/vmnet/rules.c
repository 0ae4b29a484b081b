/*
 * The nftables rules. No rule writes to a packet, which recent kernels forbid in a user namespace:
 * addresses change by NAT, and a frame gets a new header by being sent to a neighbour.
 */
#include "libexec/vmnet/vmnet.h"

#include <linux/ip.h>
#include <netinet/icmp6.h>
#include <netinet/if_ether.h>
#include <netinet/ip6.h>
#include <netinet/udp.h>

#include "base/error.h"
#include "netlink/nftables.h"

#define TABLE "agentbox"
#define FIELD(header, type, member)                                                                \
	((struct packet_field){ NFT_PAYLOAD_##header##_HEADER, offsetof(struct type, member),      \
	                        sizeof(((struct type *)0)->member) })
#define SOURCE_PORT FIELD(TRANSPORT, udphdr, source) /* TCP's are in the same places */
#define DESTINATION_PORT FIELD(TRANSPORT, udphdr, dest)
#define LOOPBACK_NETWORK (&(const struct ip){ 1, { IN_LOOPBACKNET } })

enum {
	DNS_PORT = 53,
	FRAGMENT_OFFSET_MASK = 0x1fff
};

struct ipv6_fragment {
	struct ip6_hdr fixed;
	struct ip6_frag fragment;
};

enum end {
	FROM,
	TO
};

/* Starts a rule for one address, or for the IPv4 network whose first bytes are given. */
static void rule_for(struct ruleset *rules, enum end end, const struct ip *ip)
{
	const struct packet_field ipv4[] = { FIELD(NETWORK, iphdr, saddr),
		                             FIELD(NETWORK, iphdr, daddr) };
	const struct packet_field ipv6[] = { FIELD(NETWORK, ip6_hdr, ip6_src),
		                             FIELD(NETWORK, ip6_hdr, ip6_dst) };
	const bool is_ipv6 = ip->size == sizeof(struct in6_addr);
	struct packet_field field = (is_ipv6 ? ipv6 : ipv4)[end];

	field.size = ip->size;
	ruleset_rule(rules);
	rule_match_ethertype(rules, is_ipv6 ? ETH_P_IPV6 : ETH_P_IP);
	rule_match_field(rules, field, NFT_CMP_EQ, ip->bytes, nullptr);
}

static void rule_for_type(struct ruleset *rules, uint16_t ethertype)
{
	ruleset_rule(rules);
	rule_match_ethertype(rules, ethertype);
}

static void match_number(struct ruleset *rules, struct packet_field field,
                         enum nft_cmp_ops comparison, uint16_t number)
{
	rule_match_field(rules, field, comparison, &(uint16_t){ htons(number) }, nullptr);
}

static void give_to_both(struct ruleset *rules, const struct link *tap)
{
	rule_copy(rules, tap->index);
	rule_verdict(rules, NF_ACCEPT);
}

static void keep_resolvers_answers(struct ruleset *rules, const struct link *tap)
{
	static const uint8_t transports[] = { IPPROTO_UDP, IPPROTO_TCP };

	/* Nothing shows whose these are: a later fragment, and a neighbour's answers. */
	rule_for_type(rules, ETH_P_IP);
	rule_match_field(rules, FIELD(NETWORK, iphdr, frag_off), NFT_CMP_NEQ, &(uint16_t){},
	                 &(uint16_t){ htons(FRAGMENT_OFFSET_MASK) });
	give_to_both(rules, tap);
	rule_for_type(rules, ETH_P_IPV6);
	rule_match_field(rules, FIELD(NETWORK, ip6_hdr, ip6_nxt), NFT_CMP_EQ,
	                 &(uint8_t){ IPPROTO_FRAGMENT }, nullptr);
	rule_match_field(rules, FIELD(NETWORK, ipv6_fragment, fragment.ip6f_offlg), NFT_CMP_NEQ,
	                 &(uint16_t){}, &(uint16_t){ IP6F_OFF_MASK });
	give_to_both(rules, tap);
	rule_for_type(rules, ETH_P_ARP);
	match_number(rules, FIELD(NETWORK, arphdr, ar_op), NFT_CMP_EQ, ARPOP_REPLY);
	give_to_both(rules, tap);
	ruleset_rule(rules);
	rule_match_transport(rules, IPPROTO_ICMPV6);
	rule_match_field(rules, FIELD(TRANSPORT, icmp6_hdr, icmp6_type), NFT_CMP_EQ,
	                 &(uint8_t){ ND_NEIGHBOR_ADVERT }, nullptr);
	give_to_both(rules, tap);

	FOREACH_IN_TABLE (transport, transports) {
		ruleset_rule(rules);
		rule_match_transport(rules, *transport);
		match_number(rules, SOURCE_PORT, NFT_CMP_EQ, DNS_PORT);
		match_number(rules, DESTINATION_PORT, NFT_CMP_GTE, FIRST_RESOLVER_PORT);
		rule_verdict(rules, NF_ACCEPT);
	}
}

static void from_network(struct ruleset *rules, const struct host_side *side,
                         const struct link *link, const struct link *tap)
{
	/* Only these, so that no VLAN tag can hide a packet from the first two rules. */
	static const uint16_t passed[] = { ETH_P_IP, ETH_P_IPV6, ETH_P_ARP };

	ruleset_ingress_chain(rules, link->name);
	/* The guest takes loopback addresses from its device, so no neighbour may use them. */
	for (enum end end = FROM; end <= TO; end++) {
		rule_for(rules, end, LOOPBACK_NETWORK);
		rule_verdict(rules, NF_DROP);
	}
	if (side->resolver_udp)
		keep_resolvers_answers(rules, tap);
	FOREACH_IN_TABLE (type, passed) {
		rule_for_type(rules, *type);
		rule_forward(rules, tap->index);
	}
}

static void send_on(struct ruleset *rules, enum end end, const struct ip *ip, unsigned link)
{
	rule_for(rules, end, ip);
	rule_forward_to(rules, link, ip_family(ip) == AF_INET ? ALIAS_4 : ALIAS_6);
}

static void from_guest(struct ruleset *rules, const struct host_side *side, const struct link *tap)
{
	ruleset_ingress_chain(rules, tap->name);
	send_on(rules, TO, LOOPBACK_ALIAS, LOOPBACK_INDEX);
	send_on(rules, TO, ALIAS_4, LOOPBACK_INDEX);
	send_on(rules, TO, ALIAS_6, LOOPBACK_INDEX);
	if (side->resolver_udp)
		send_on(rules, TO, RESOLVER, LOOPBACK_INDEX);
	FOREACH (interface, side->interfaces) {
		if (interface == side->carrier)
			continue;
		ruleset_rule(rules);
		rule_match_field(rules, FIELD(LL, ether_header, ether_shost), NFT_CMP_EQ,
		                 &interface->link.mac, nullptr);
		rule_forward(rules, interface->link.index);
	}
	ruleset_rule(rules);
	rule_forward(rules, side->carrier->link.index);
}

static void from_host_side(struct ruleset *rules, const struct link *tap)
{
	ruleset_ingress_chain(rules, "lo");
	send_on(rules, FROM, LOOPBACK_ALIAS, tap->index);
	send_on(rules, FROM, ALIAS_4, tap->index);
	send_on(rules, FROM, ALIAS_6, tap->index);
	send_on(rules, TO, RESOLVER_CLIENT, tap->index);
}

static void give_alias(struct ruleset *rules, const struct ip *alias)
{
	rule_match_output(rules, LOOPBACK_INDEX);
	rule_translate(rules, NFT_NAT_SNAT, alias, 0);
}

static void alias_host_side_clients(struct ruleset *rules)
{
	ruleset_nat_chain(rules, NF_INET_POST_ROUTING);
	rule_for(rules, TO, RESOLVER);
	rule_verdict(rules, NF_ACCEPT);
	/* No kernel takes ::1 from a device. Refused at once, a client tries 127.0.0.1. */
	rule_for(rules, TO, &(struct ip){ sizeof(struct in6_addr), { [15] = 1 } });
	rule_verdict(rules, NF_ACCEPT);
	rule_for(rules, TO, LOOPBACK_NETWORK);
	give_alias(rules, LOOPBACK_ALIAS);
	rule_for_type(rules, ETH_P_IP);
	give_alias(rules, ALIAS_4);
	rule_for_type(rules, ETH_P_IPV6);
	give_alias(rules, ALIAS_6);
}

static void lead_to_resolver(struct ruleset *rules, uint8_t transport, uint16_t port)
{
	rule_for(rules, TO, RESOLVER);
	rule_match_transport(rules, transport);
	match_number(rules, DESTINATION_PORT, NFT_CMP_EQ, DNS_PORT);
	rule_translate(rules, NFT_NAT_DNAT, RESOLVER, port);
}

static void twin_interfaces(struct ruleset *rules, const struct host_side *side,
                            const struct link *tap)
{
	ruleset_table(rules, NFPROTO_NETDEV, TABLE);
	FOREACH (interface, side->interfaces)
		from_network(rules, side, &interface->link, tap);
	from_guest(rules, side, tap);
	from_host_side(rules, tap);

	ruleset_table(rules, NFPROTO_INET, TABLE);
	alias_host_side_clients(rules);
	if (side->resolver_udp) {
		ruleset_nat_chain(rules, NF_INET_PRE_ROUTING);
		lead_to_resolver(rules, IPPROTO_UDP, side->resolver_udp);
		lead_to_resolver(rules, IPPROTO_TCP, side->resolver_tcp);
	}
}

static void join_loopbacks(struct ruleset *rules, const struct link *tap)
{
	ruleset_table(rules, NFPROTO_NETDEV, TABLE);
	ruleset_ingress_chain(rules, tap->name);
	send_on(rules, TO, LOOPBACK_ALIAS, LOOPBACK_INDEX);
	ruleset_ingress_chain(rules, "lo");
	send_on(rules, FROM, LOOPBACK_ALIAS, tap->index);

	ruleset_table(rules, NFPROTO_INET, TABLE);
	ruleset_nat_chain(rules, NF_INET_POST_ROUTING);
	rule_for(rules, TO, LOOPBACK_NETWORK);
	give_alias(rules, LOOPBACK_ALIAS);
}

int rules_apply(const struct host_side *side, const struct link *tap, struct netlink *owner)
{
	struct ruleset rules = { .outlasts_socket = side->is_inner };
	int result;

	if (side->is_inner)
		join_loopbacks(&rules, tap);
	else
		twin_interfaces(&rules, side, tap);
	result = ruleset_apply(&rules, owner);
	return result < 0 ? fail_within(result, "add nftables rules (with the kernel's nf_tables, "
	                                        "nft_fwd_netdev, nft_dup_netdev, nft_chain_nat "
	                                        "and nft_nat)")
	                  : 0;
}
