/* The IP addresses of a link. One that was listed can be added to another link as it is. */
#pragma once

#include <linux/rtnetlink.h>

#include "netlink/ip.h"

struct address {
	struct ip local;
	struct ip peer; /* on a point-to-point link */
	struct ip broadcast;
	uint8_t prefix_length;
	uint8_t scope;   /* RT_SCOPE_UNIVERSE and so on */
	uint32_t flags;  /* IFA_F_PERMANENT and so on */
	uint32_t metric; /* of its prefix's route, or 0 */
};

typedef LIST(struct address) address_list;

/* Reads "ADDRESS/PREFIX-LENGTH". */
[[nodiscard]] int address_parse(const char *text, struct address *out);

[[nodiscard]] int address_dump(struct netlink *netlink, unsigned link, struct arena *arena,
                               address_list *out);

/* The address is permanent, whatever its flags say. */
[[nodiscard]] int address_add(struct netlink *netlink, unsigned link,
                              const struct address *address);
