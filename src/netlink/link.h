/* Network interfaces. An index means something only in the socket's namespace. */
#pragma once

#include <net/ethernet.h>
#include <net/if.h>

#include "netlink/netlink.h"

struct link {
	unsigned index;
	unsigned flags;  /* IFF_UP and so on */
	unsigned master; /* the index of its bridge or bond, or 0 */
	unsigned mtu;
	char name[IFNAMSIZ];
	char kind[32]; /* "bridge", "veth"; empty for hardware */
	bool is_ethernet;
	struct ether_addr mac;
};

typedef LIST(struct link) link_list;

[[nodiscard]] int link_dump(struct netlink *netlink, struct arena *arena, link_list *out);

/* Fails with ENODEV if there is none. */
[[nodiscard]] int link_find(struct netlink *netlink, const char *name, struct link *out);

[[nodiscard]] int link_set_up(struct netlink *netlink, unsigned index);
[[nodiscard]] int link_set_master(struct netlink *netlink, unsigned index, unsigned master);
[[nodiscard]] int link_delete(struct netlink *netlink, unsigned index);

/* The link must be down. The kernel replaces "%d" in `name` with the first free number. */
[[nodiscard]] int link_rename(struct netlink *netlink, unsigned index, const char *name);

/*
 * Moves a link to `netns`, where `name` must be free. It arrives down, without addresses or
 * routes, and perhaps with another index.
 */
[[nodiscard]] int link_move(struct netlink *netlink, unsigned index, int netns, const char *name);

/* Makes a veth pair: one end up on `bridge`, and the other down in `netns`, called `name`. */
[[nodiscard]] int link_add_veth(struct netlink *netlink, const struct link *bridge, int netns,
                                const char *name);

/* Gives a link that is down the name, the MAC address, the MTU and the IFF_NOARP of `model`. */
[[nodiscard]] int link_imitate(struct netlink *netlink, unsigned index, const struct link *model);

/* Makes a macvlan link on `parent`, down, with the given index. */
[[nodiscard]] int link_add_macvlan(struct netlink *netlink, unsigned parent, unsigned index,
                                   const struct link *model);
