/* Addresses, their classes and their ranges. IPv4 is always held as ::ffff:a.b.c.d. */
#pragma once

#include "policy/policy.h"

/* `ipv4` is four bytes in the network's order. */
struct in6_addr address_from_v4(const void *ipv4);

/* Reads an IPv4 or IPv6 address, without brackets. */
bool host_address_parse(const char *text, struct in6_addr *out);

/* nullptr for a public address; else "loopback", "private" and so on. IPv4 in IPv6 is unwrapped. */
const char *address_class(const struct in6_addr *address);

/* ADDRESS or ADDRESS/BITS, without brackets. `out->text` is `text`. */
[[nodiscard]] int range_parse(const char *text, struct address_range *out);

/* An IPv6 range holds no IPv4 address, not even ::/0. */
bool range_contains(const struct address_range *range, const struct in6_addr *address);

/* The IPv4 address that NAT64, 6to4 or an obsolete form carries; otherwise the same address. */
struct in6_addr address_unwrap(const struct in6_addr *address);
