/* The guest's side of the network, as requests for its kernel. */
#include "libexec/vmnet/vmnet.h"

#include "guest/network.h"

static int record_setting(struct netlink *guest, uint16_t flags, const char *path,
                          const char *value)
{
	struct guest_setting setting = {};
	union request request;

	(void)snprintf(setting.path, sizeof(setting.path), "sys/net/%s", path);
	(void)snprintf(setting.value, sizeof(setting.value), "%s", value);
	return netlink_command(
		guest, request_start(&request, GUEST_SETTING, flags, &setting, sizeof(setting)));
}

static int set(struct netlink *guest, const char *family, const struct interface *interface,
               const char *name, const char *value)
{
	autofree char *path = xasprintf("%s/conf/%s/%s", family, interface->link.name, name);

	return record_setting(guest, 0, path, value);
}

static int configure_ipv6(struct netlink *guest, const struct interface *interface)
{
	if (!interface->has_ipv6)
		return set(guest, "ipv6", interface, "disable_ipv6", "1");
	TRY(set(guest, "ipv6", interface, "accept_ra", interface->accept_ra.data));
	TRY(set(guest, "ipv6", interface, "autoconf", interface->autoconf.data));
	/* The addresses are known to be free, and would be unusable while they are checked. */
	return set(guest, "ipv6", interface, "accept_dad", "0");
}

static int configure(struct netlink *guest, const struct interface *interface, unsigned index)
{
	TRY(configure_ipv6(guest, interface));
	TRY(link_set_up(guest, index));
	FOREACH (address, interface->addresses) {
		struct address copy = *address;

		if (ip_family(&copy.local) == AF_INET6) {
			if (!(copy.flags & IFA_F_PERMANENT))
				continue; /* the guest asks the router for itself */
			copy.flags |= IFA_F_NODAD;
		}
		TRY(address_add(guest, index, &copy));
	}
	FOREACH (neighbour, interface->neighbours)
		TRY(neighbour_add(guest, index, neighbour));
	FOREACH (route, interface->routes)
		if (route->protocol != RTPROT_RA)
			TRY(route_add(guest, index, route));
	return 0;
}

/* In the local table, since that is where 127.0.0.0/8 is, and it is consulted first. */
static int route_to_host_side(struct netlink *guest, const struct host_side *side,
                              const struct ip *to, const struct ip *from)
{
	const struct route route = {
		.family = ip_family(to),
		.prefix_length = (uint8_t)(to->size * CHAR_BIT),
		.scope = RT_SCOPE_LINK,
		.protocol = RTPROT_STATIC,
		.table = RT_TABLE_LOCAL,
		.destination = *to,
		.preferred_source = from ? *from : (struct ip){},
	};

	/* The tap has the guest's own MAC address, and the host side ignores frames for another. */
	TRY(neighbour_add(guest, GUEST_LINK_INDEX,
	                  &(struct neighbour){ *to, side->carrier->link.mac }));
	return route_add(guest, GUEST_LINK_INDEX, &route);
}

static int reach_host_side(struct netlink *guest, const struct host_side *side)
{
	TRY(set(guest, "ipv4", side->carrier, "route_localnet", "1"));
	TRY(route_to_host_side(guest, side, LOOPBACK_ALIAS, nullptr));
	TRY(route_to_host_side(guest, side, ALIAS_4, nullptr));
	if (side->carrier->has_ipv6)
		TRY(route_to_host_side(guest, side, ALIAS_6, nullptr));
	if (!side->resolver_udp)
		return 0;
	TRY(route_to_host_side(guest, side, RESOLVER, RESOLVER_CLIENT));
	return record_setting(guest, NLM_F_APPEND, "ipv4/ip_local_reserved_ports", RESOLVER_PORTS);
}

int script_write(const struct host_side *side, FILE *script)
{
	struct netlink guest = { .script = script };
	unsigned index = GUEST_LINK_INDEX;

	TRY(link_imitate(&guest, index, &side->carrier->link));
	TRY(configure(&guest, side->carrier, index));
	FOREACH (interface, side->interfaces) {
		if (interface == side->carrier)
			continue;
		TRY(link_add_macvlan(&guest, GUEST_LINK_INDEX, ++index, &interface->link));
		TRY(configure(&guest, interface, index));
	}
	/* Every twin hears the broadcasts of all, and must answer only for its own addresses. */
	if (side->interfaces.count > 1)
		TRY(record_setting(&guest, 0, "ipv4/conf/all/arp_ignore", "1"));
	return reach_host_side(&guest, side);
}
