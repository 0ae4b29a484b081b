#include "netlink/ip.h"

#include <arpa/inet.h>
#include <string.h>

#include "base/error.h"

int ip_parse(const char *text, struct ip *out)
{
	struct ip ip = {
		.size = strchr(text, ':') ? sizeof(struct in6_addr) : sizeof(struct in_addr),
	};

	if (inet_pton(ip_family(&ip), text, ip.bytes) != 1)
		return fail(EINVAL, "\"%s\" is not an IP address", text);
	*out = ip;
	return 0;
}

struct ip_text ip_format(const struct ip *ip)
{
	struct ip_text out;

	inet_ntop(ip_family(ip), ip->bytes, out.text, sizeof(out.text));
	return out;
}

struct ip ip_get(const struct nlattr *attribute)
{
	struct ip ip = {};

	if (attribute && mnl_attr_get_payload_len(attribute) <= sizeof(ip.bytes)) {
		ip.size = (uint8_t)mnl_attr_get_payload_len(attribute);
		memcpy(ip.bytes, mnl_attr_get_payload(attribute), ip.size);
	}
	return ip;
}

void ip_put(struct nlmsghdr *message, uint16_t type, const struct ip *ip)
{
	if (ip->size > 0)
		mnl_attr_put(message, type, ip->size, ip->bytes);
}
