/* Unicast IP routes with one next hop. One that was listed can be added to another link. */
#pragma once

#include <linux/rtnetlink.h>

#include "netlink/ip.h"

struct route {
	uint8_t family;
	uint8_t prefix_length;
	uint8_t scope;
	uint8_t protocol; /* who made it: RTPROT_STATIC and so on */
	bool on_link;     /* the gateway needs no route of its own */
	bool is_local;    /* its destinations count as this host */
	uint32_t table;   /* 0 is the main one */
	uint32_t metric;  /* 0 is the family's default */
	struct ip destination, gateway, preferred_source;
};

typedef LIST(struct route) route_list;

/*
 * The routes through `link`, in an order in which they can be added. Those that the kernel
 * derives from the link's addresses are left out.
 */
[[nodiscard]] int route_dump(struct netlink *netlink, unsigned link, struct arena *arena,
                             route_list *out);

[[nodiscard]] int route_add(struct netlink *netlink, unsigned link, const struct route *route);
