#include "policy/address.h"

#include <arpa/inet.h>

#include "base/error.h"

enum {
	ALL_BITS = 128,
	MAPPED_BITS = 96,
	MAPPED_BYTES = MAPPED_BITS / 8,
};

/* clang-format off */
#define V4(bits, ...) { { .s6_addr = { [10] = 0xff, 0xff, __VA_ARGS__ } }, MAPPED_BITS + (bits) }
#define V6(bits, ...) { { .s6_addr = { __VA_ARGS__ } }, (bits) }
/* clang-format on */

/* The first that holds an address names it. Ranges for documentation count as public. */
static const struct address_class {
	struct address_range range;
	const char *name;
} classes[] = {
	{ V4(8, 0), "unspecified" },
	{ V4(8, 10), "private" },
	{ V4(10, 100, 64), "private" }, /* carriers' NAT, and some clouds' metadata */
	{ V4(8, 127), "loopback" },
	{ V4(32, 168, 63, 129, 16), "link-local" }, /* Azure's host, on every machine there */
	{ V4(16, 169, 254), "link-local" },
	{ V4(12, 172, 16), "private" },
	{ V4(24, 192, 0, 0), "reserved" },
	{ V4(16, 192, 168), "private" },
	{ V4(15, 198, 18), "reserved" },
	{ V4(4, 224), "multicast" },
	{ V4(4, 240), "reserved" },
	{ V4(0, 0), nullptr },
	{ V6(128, 0), "unspecified" },
	{ V6(128, [15] = 1), "loopback" },
	{ V6(7, 0xfc), "private" },
	{ V6(10, 0xfe, 0x80), "link-local" },
	{ V6(8, 0xff), "multicast" },
	{ V6(23, 0x20, 0x01), "reserved" }, /* Teredo among others */
	{ V6(3, 0x20), nullptr },
};

struct in6_addr address_from_v4(const void *ipv4)
{
	struct in6_addr address = { .s6_addr = { [10] = 0xff, 0xff } };

	memcpy(address.s6_addr + MAPPED_BYTES, ipv4, sizeof(struct in_addr));
	return address;
}

static struct in6_addr first_bits(struct in6_addr address, unsigned bits)
{
	for (unsigned i = bits / 8; i < sizeof(address); i++)
		address.s6_addr[i] &= (uint8_t)(i == bits / 8 ? 0xff00 >> bits % 8 : 0);
	return address;
}

bool range_contains(const struct address_range *range, const struct in6_addr *address)
{
	const struct in6_addr prefix = first_bits(*address, range->bits);

	return IN6_IS_ADDR_V4MAPPED(address) == IN6_IS_ADDR_V4MAPPED(&range->first) &&
	       IN6_ARE_ADDR_EQUAL(&prefix, &range->first);
}

struct in6_addr address_unwrap(const struct in6_addr *address)
{
	static const struct wrapping {
		struct address_range range;
		unsigned offset;
	} wrappings[] = {
		{ V6(96, 0, 0x64, 0xff, 0x9b), MAPPED_BYTES }, /* NAT64 */
		{ V6(16, 0x20, 0x02), 2 },                     /* 6to4 */
		{ V6(96, [8] = 0xff, 0xff), MAPPED_BYTES },    /* translated */
	};

	FOREACH_IN_TABLE (wrapping, wrappings)
		if (range_contains(&wrapping->range, address))
			return address_from_v4(address->s6_addr + wrapping->offset);
	return IN6_IS_ADDR_V4COMPAT(address) ? address_from_v4(address->s6_addr + MAPPED_BYTES)
	                                     : *address;
}

const char *address_class(const struct in6_addr *address)
{
	const struct in6_addr plain = address_unwrap(address);

	FOREACH_IN_TABLE (class, classes)
		if (range_contains(&class->range, &plain))
			return class->name;
	return "reserved";
}

bool host_address_parse(const char *text, struct in6_addr *out)
{
	struct in_addr ipv4;

	if (inet_pton(AF_INET, text, &ipv4) != 1)
		return inet_pton(AF_INET6, text, out) == 1;
	*out = address_from_v4(&ipv4);
	return true;
}

int range_parse(const char *text, struct address_range *out)
{
	autofree char *address = xasprintf("%s", text);
	char *slash = strchr(address, '/');
	const unsigned skipped = strchr(text, ':') ? 0 : MAPPED_BITS;
	uint64_t bits = ALL_BITS - skipped;
	struct in6_addr first, prefix;

	if (slash)
		*slash = '\0';
	if (!host_address_parse(address, &first) ||
	    (slash && parse_unsigned(slash + 1, ALL_BITS - skipped, &bits) < 0))
		return fail(EINVAL, "\"%.64s\" is not an address or a range such as 10.0.0.0/8",
		            text);
	prefix = first_bits(first, skipped + (unsigned)bits);
	if (!IN6_ARE_ADDR_EQUAL(&prefix, &first))
		return fail(EINVAL, "\"%s\" has bits set after its prefix", text);
	*out = (struct address_range){ first, skipped + (unsigned)bits, text };
	return 0;
}
