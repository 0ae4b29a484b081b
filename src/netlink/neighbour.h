/* Permanent entries of the ARP and NDP tables. One that was listed can be added to another link. */
#pragma once

#include <net/ethernet.h>

#include "netlink/ip.h"

struct neighbour {
	struct ip ip;
	struct ether_addr mac;
};

typedef LIST(struct neighbour) neighbour_list;

[[nodiscard]] int neighbour_dump(struct netlink *netlink, unsigned link, struct arena *arena,
                                 neighbour_list *out);

[[nodiscard]] int neighbour_add(struct netlink *netlink, unsigned link,
                                const struct neighbour *neighbour);
