/* What the engine has set up in the network namespace. */
#include "libexec/vmnet/vmnet.h"

#include "base/error.h"
#include "base/procfs.h"
#include "base/text.h"
#include "gateway/control.h"

static int read_ipv6_setting(struct host_side *side, const char *link, const char *name,
                             struct buffer *out)
{
	return procfs_read(&side->arena, side->proc,
	                   arena_printf(&side->arena, "sys/net/ipv6/conf/%s/%s", link, name), out);
}

static int survey_ipv6(struct host_side *side, struct interface *interface)
{
	const char *name = interface->link.name;
	struct buffer disabled;
	const int result = read_ipv6_setting(side, name, "disable_ipv6", &disabled);

	if (result < 0 && result != -ENOENT)
		return result;
	interface->has_ipv6 = result == 0 && disabled.data[0] == '0';
	if (!interface->has_ipv6)
		return 0;
	TRY(read_ipv6_setting(side, name, "accept_ra", &interface->accept_ra));
	return read_ipv6_setting(side, name, "autoconf", &interface->autoconf);
}

static int survey_interface(struct netlink *netlink, struct host_side *side,
                            const struct link *link)
{
	struct interface *interface = LIST_APPEND(&side->arena, side->interfaces);

	if (!link->is_ethernet)
		return fail(ENOTSUP, "a microVM can only have Ethernet interfaces");
	*interface = (struct interface){ *link };
	TRY(address_dump(netlink, link->index, &side->arena, &interface->addresses));
	TRY(route_dump(netlink, link->index, &side->arena, &interface->routes));
	TRY(neighbour_dump(netlink, link->index, &side->arena, &interface->neighbours));
	return survey_ipv6(side, interface);
}

/* Docker listens on any free port, and translates port 53 only for the host side's own clients. */
static int find_resolver(struct host_side *side, const char *table, uint16_t *port)
{
	struct buffer sockets;
	const char *local;
	uint32_t address;

	memcpy(&address, RESOLVER->bytes, sizeof(address));
	local = arena_printf(&side->arena, ": %08X:", address);
	TRY(procfs_read(&side->arena, side->proc, table, &sockets));
	for (char *at = sockets.data; (at = strstr(at, local));) {
		const unsigned long found = strtoul(at + strlen(local), &at, 16);

		if (text_after(at, " 00000000:0000 ")) /* it has no peer */
			*port = (uint16_t)found;
	}
	return 0;
}

int survey_host_side(struct netlink *netlink, struct host_side *side)
{
	link_list links;

	TRY(link_dump(netlink, &side->arena, &links));
	FOREACH (link, links) {
		int result = 0;

		if ((link->flags & (IFF_UP | IFF_LOOPBACK)) == IFF_UP && !link->master)
			result = survey_interface(netlink, side, link);
		if (result < 0)
			return fail_within(result, "%s", link->name);
	}
	FOREACH (interface, side->interfaces)
		if (!side->carrier || interface->link.mtu > side->carrier->link.mtu)
			side->carrier = interface;
	TRY(find_resolver(side, "self/net/udp", &side->resolver_udp));
	/* Listing TCP sockets walks a table that the whole host shares. */
	return side->resolver_udp ? find_resolver(side, "self/net/tcp", &side->resolver_tcp) : 0;
}

int survey_inner(struct host_side *side)
{
	struct interface *interface = LIST_APPEND(&side->arena, side->interfaces);
	struct address own = { .prefix_length = GUEST_PREFIX_LENGTH };
	struct ip gateway;

	TRY(ip_parse(GUEST_ADDRESS, &own.local));
	TRY(ip_parse(GATEWAY_ADDRESS, &gateway));
	*interface = (struct interface){
		.link = { .name = "eth0", .mtu = ETH_DATA_LEN, .mac = { { 0x02, [5] = 0x02 } } },
	};
	*LIST_APPEND(&side->arena, interface->addresses) = own;
	*LIST_APPEND(&side->arena, interface->neighbours) =
		(struct neighbour){ gateway, interface->link.mac };
	*LIST_APPEND(&side->arena, interface->routes) =
		(struct route){ .family = AF_INET, .protocol = RTPROT_STATIC, .gateway = gateway };
	side->carrier = interface;
	return 0;
}
