#include "gateway/monitor/network.h"

#include <linux/nsfs.h>
#include <net/ethernet.h>
#include <sched.h>
#include <sys/capability.h>
#include <sys/ioctl.h>

#include "gateway/control.h"
#include "netlink/address.h"
#include "netlink/link.h"
#include "netlink/nftables.h"
#include "netlink/route.h"

#define DOCKER_RESOLVER "127.0.0.11"

enum {
	LOOPBACK_LINK = 1,
	DNS_PORT = 53,
	OUTBOUND_PORT = 65535, /* fixed, so that it never takes a workload's port by chance */
	V4_DESTINATION_OFFSET = 16,
	V6_DESTINATION_OFFSET = 24,
};

/* For text that is known to be an IPv4 address. */
static struct in6_addr constant(const char *text)
{
	return address_from_v4(&(in_addr_t){ inet_addr(text) });
}

static struct ip ip_of(struct in6_addr address)
{
	struct ip ip = { IN6_IS_ADDR_V4MAPPED(&address) ? sizeof(struct in_addr)
		                                        : sizeof(address) };

	memcpy(ip.bytes, address.s6_addr + sizeof(address) - ip.size, ip.size);
	return ip;
}

static int enter(int netns)
{
	return setns(netns, CLONE_NEWNET) < 0 ? fail_errno("enter a network namespace") : 0;
}

int network_gain_access(const struct network *network)
{
	cap_flag_value_t is_admin = CAP_CLEAR;
	cap_t held = cap_get_proc();
	autoclose int owner = -1;

	cap_get_flag(held, CAP_SYS_ADMIN, CAP_EFFECTIVE, &is_admin);
	cap_free(held);
	if (is_admin == CAP_SET)
		return 0;
	owner = ioctl(network->inner, NS_GET_USERNS);
	if (owner < 0 || setns(owner, CLONE_NEWUSER) < 0)
		return fail_errno("enter the container's user namespace");
	return 0;
}

/* Returns a socket on every address, of both families unless the kernel has only IPv4. */
static int listen_everywhere(int type, uint16_t port)
{
	union socket_address address = { .v6 = { AF_INET6, htons(port) } };
	autoclose int fd = socket(AF_INET6, type | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

	if (fd >= 0) {
		setsockopt(fd, SOL_IPV6, IPV6_V6ONLY, &(int){}, sizeof(int));
		TRY(socket_enable(fd, SOL_IPV6, IPV6_RECVPKTINFO));
	} else if (errno == EAFNOSUPPORT) {
		address.v4.sin_family = AF_INET;
		fd = socket(AF_INET, type | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
		setsockopt(fd, SOL_IP, IP_PKTINFO, &(int){ 1 }, sizeof(int));
	}
	if (fd < 0 || socket_enable(fd, SOL_IP, IP_TRANSPARENT) < 0 ||
	    bind(fd, &address.any, sizeof(address)) < 0 ||
	    (type == SOCK_STREAM && listen(fd, SOMAXCONN) < 0))
		return fail_errno("make a listening socket");
	return fd_take(&fd);
}

/* Returns the port, which the kernel chooses if `port` is 0. */
static int give_listener(const struct standby *standby, unsigned slot, int type, uint16_t port)
{
	autoclose int fd = listen_everywhere(type, port);
	struct endpoint bound;

	TRY(fd);
	TRY(endpoint_of_socket(fd, &bound));
	TRY(standby_give(standby, slot, fd));
	return bound.port;
}

static int give_forwards(const struct standby *standby, const struct policy *policy, bool inward)
{
	if (policy->forwards.count > MAX_FORWARDS)
		return fail(E2BIG, "more than %d ports are forwarded", MAX_FORWARDS);
	for (unsigned i = 0; i < policy->forwards.count; i++) {
		const struct policy_forward *forward = &policy->forwards.items[i];
		struct endpoint endpoint = { constant("127.0.0.1"), forward->sandbox_port };
		autoclose int fd = -1;

		if (forward->inward != inward)
			continue;
		if (inward)
			TRY(endpoint_parse(forward->host_address, forward->host_port, &endpoint));
		TRY(fd = endpoint_listen(&endpoint));
		TRY(standby_give(standby, GATEWAY_FD_FORWARDS + i, fd));
	}
	return 0;
}

static int add_address(struct network *network, struct in6_addr address)
{
	const struct ip ip = ip_of(address);

	return address_add(&network->routes, LOOPBACK_LINK,
	                   &(struct address){ ip, .prefix_length = (uint8_t)(ip.size * 8),
	                                      .flags = IFA_F_NODAD });
}

/* In the main table, so that the route to a microVM's tap comes first. */
static int route_everything_here(struct network *network)
{
	struct route route = {
		.family = AF_INET,
		.scope = RT_SCOPE_HOST,
		.protocol = RTPROT_STATIC,
		.is_local = true,
		.preferred_source = ip_of(constant(GATEWAY_ADDRESS)),
	};
	int result;

	TRY(netlink_open(&network->routes));
	TRY(link_set_up(&network->routes, LOOPBACK_LINK));
	TRY(add_address(network, constant(GATEWAY_ADDRESS)));
	TRY(route_add(&network->routes, LOOPBACK_LINK, &route));
	route.family = AF_INET6;
	route.preferred_source = (struct ip){};
	result = route_add(&network->routes, LOOPBACK_LINK, &route);
	return result == -EACCES || result == -EOPNOTSUPP ? 0 : result; /* IPv6 is turned off */
}

int network_prepare(struct network *network, const struct policy *policy,
                    const struct standby *standby)
{
	int port;

	TRY(give_forwards(standby, policy, true));
	if (network->outer >= 0) {
		TRY(enter(network->outer));
		TRY(standby_give(standby, GATEWAY_FD_OUTER, network->outer));
		TRY(netlink_open_protocol(&network->outer_rules, NETLINK_NETFILTER));
		TRY(port = give_listener(standby, GATEWAY_FD_INBOUND, SOCK_STREAM, 0));
		network->inbound_port = (uint16_t)port;
	}
	TRY(enter(network->inner));
	if ((port = route_everything_here(network)) < 0)
		return fail_within(port, "route the sandbox's network");
	TRY(netlink_open_protocol(&network->inner_rules, NETLINK_NETFILTER));
	TRY(give_forwards(standby, policy, false));
	TRY(give_listener(standby, GATEWAY_FD_DNS_DATAGRAMS, SOCK_DGRAM, DNS_PORT));
	TRY(give_listener(standby, GATEWAY_FD_DNS_STREAMS, SOCK_STREAM, DNS_PORT));
	TRY(give_listener(standby, GATEWAY_FD_OUTBOUND, SOCK_STREAM, OUTBOUND_PORT));
	return 0;
}

/* Leaves packets alone whose destination starts with `size` bytes of the address; 0 for all. */
static void exempt(struct ruleset *rules, struct in6_addr address, uint32_t size)
{
	const struct ip ip = ip_of(address);
	const bool is_v4 = ip_family(&ip) == AF_INET;
	const struct packet_field destination = {
		NFT_PAYLOAD_NETWORK_HEADER,
		is_v4 ? V4_DESTINATION_OFFSET : V6_DESTINATION_OFFSET,
		size ? size : ip.size,
	};

	ruleset_rule(rules);
	rule_match_ethertype(rules, is_v4 ? ETHERTYPE_IP : ETHERTYPE_IPV6);
	rule_match_field(rules, destination, NFT_CMP_EQ, ip.bytes, nullptr);
	rule_verdict(rules, NF_ACCEPT);
}

static void start_table(struct ruleset *rules)
{
	ruleset_lasting_table(rules, NFPROTO_INET, "agentbox-gateway");
}

static int intercept_tcp(struct ruleset *rules, struct netlink *netlink, uint16_t port)
{
	int result;

	ruleset_rule(rules);
	rule_match_transport(rules, IPPROTO_TCP);
	rule_intercept(rules, port);
	result = ruleset_apply(rules, netlink);
	return result < 0 ? fail_within(result, "nftables, with its tproxy and reject modules") : 0;
}

/* What gets past these rules is bound for an address that is not the sandbox's own. */
static void start_inner_chain(struct ruleset *rules, const struct network *network, uint32_t hook)
{
	static const struct packet_field port = { NFT_PAYLOAD_TRANSPORT_HEADER, 2, 2 };
	static const uint8_t for_dns[] = { IPPROTO_UDP, IPPROTO_TCP };

	ruleset_filter_chain(rules, hook);
	exempt(rules, constant(GATEWAY_ADDRESS), 0);
	exempt(rules, constant("127.0.0.0"), 1);
	exempt(rules, in6addr_loopback, 0);
	FOREACH (address, network->shared)
		exempt(rules, *address, 0);
	FOREACH_IN_TABLE (protocol, for_dns) {
		ruleset_rule(rules);
		rule_match_transport(rules, *protocol);
		rule_match_field(rules, port, NFT_CMP_EQ, &(uint16_t){ htons(DNS_PORT) }, nullptr);
		rule_verdict(rules, NF_ACCEPT);
	}
}

/*
 * Left alone, the kernel would answer a ping to any address, and a datagram would await a reply. A
 * drop on the way out fails the sender's call. A guest's packets only arrive, and are rejected.
 */
static int open_inner(struct network *network)
{
	static const uint8_t refused[] = { IPPROTO_UDP, IPPROTO_ICMP, IPPROTO_ICMPV6 };
	struct ruleset rules = {};

	start_table(&rules);
	start_inner_chain(&rules, network, NF_INET_LOCAL_OUT);
	FOREACH_IN_TABLE (protocol, refused) {
		ruleset_rule(&rules);
		rule_match_output(&rules, LOOPBACK_LINK);
		rule_match_transport(&rules, *protocol);
		rule_verdict(&rules, NF_DROP);
	}
	start_inner_chain(&rules, network, NF_INET_PRE_ROUTING);
	FOREACH_IN_TABLE (protocol, refused) {
		ruleset_rule(&rules);
		rule_match_transport(&rules, *protocol);
		rule_reject(&rules);
	}
	return intercept_tcp(&rules, &network->inner_rules, OUTBOUND_PORT);
}

/* TPROXY passes over the packets of other connections, such as those that the gateway dials. */
static int open_outer(struct network *network, struct arena *arena)
{
	struct ruleset rules = {};
	in6_list found = {};
	int result;

	TRY(enter(network->outer));
	TRY(addresses_collect(arena, &found));
	TRY(enter(network->inner));
	FOREACH (address, found) {
		if (address_is_loopback(address) || IN6_IS_ADDR_LINKLOCAL(address) ||
		    addresses_contain(network->shared, address))
			continue;
		result = add_address(network, *address);
		if (result < 0 && result != -EACCES) /* the config's sysctls turn IPv6 off */
			return fail_within(result, "give the sandbox the address %s",
			                   address_format(address).text);
		*LIST_APPEND(arena, network->shared) = *address;
	}
	start_table(&rules);
	ruleset_filter_chain(&rules, NF_INET_PRE_ROUTING);
	exempt(&rules, constant(DOCKER_RESOLVER), 0);
	return intercept_tcp(&rules, &network->outer_rules, network->inbound_port);
}

int network_open(struct network *network, struct arena *arena)
{
	if (network->outer >= 0)
		TRY(open_outer(network, arena));
	return open_inner(network);
}

int network_dial_inward(const struct network *network, struct endpoint endpoint, bool is_vm)
{
	if (endpoint.port == DNS_PORT || endpoint.port == OUTBOUND_PORT)
		return fail(ECONNREFUSED, "that port is the gateway's own");
	if (address_is_loopback(&endpoint.address)) {
		if (is_vm)
			endpoint.address = constant("127.0.0.1");
	} else if (is_vm) {
		endpoint.address = constant(GUEST_ADDRESS);
	} else if (!addresses_contain(network->shared, &endpoint.address)) {
		endpoint.address = constant(GATEWAY_ADDRESS);
	}
	return endpoint_connect(&endpoint);
}
