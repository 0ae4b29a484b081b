/* An IPv4 or IPv6 address, as text and as a netlink attribute. */
#pragma once

#include <netinet/in.h>

#include "netlink/netlink.h"

/* The zero value is no address. */
struct ip {
	uint8_t size;
	uint8_t bytes[sizeof(struct in6_addr)];
};

static inline uint8_t ip_family(const struct ip *ip)
{
	return ip->size == sizeof(struct in_addr) ? AF_INET : AF_INET6;
}

[[nodiscard]] int ip_parse(const char *text, struct ip *out);

struct ip_text {
	char text[INET6_ADDRSTRLEN];
};
struct ip_text ip_format(const struct ip *ip);

/* No address is no attribute, in both directions. */
struct ip ip_get(const struct nlattr *attribute);
void ip_put(struct nlmsghdr *message, uint16_t type, const struct ip *ip);
