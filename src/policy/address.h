/* Ranges of addresses, for rules. match.h has the classes. */
#pragma once

#include "policy/policy.h"

/* ADDRESS or ADDRESS/BITS, without brackets. `out->text` is `text`. */
MUST_USE int range_parse(const char *text, struct address_range *out);

/* An IPv6 range holds no IPv4 address, not even ::/0. */
bool range_contains(const struct address_range *range, const struct in6_addr *address);

/* The IPv4 address that NAT64, 6to4 or an obsolete form carries; otherwise the same address. */
struct in6_addr address_unwrap(const struct in6_addr *address);
