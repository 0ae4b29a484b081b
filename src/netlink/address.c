#include "netlink/address.h"

#include <limits.h>

#include "base/error.h"
#include "base/text.h"

/* The other flags report a state, such as "tentative". */
enum {
	SETTABLE_FLAGS = IFA_F_NODAD | IFA_F_HOMEADDRESS | IFA_F_MANAGETEMPADDR |
	                 IFA_F_NOPREFIXROUTE | IFA_F_MCAUTOJOIN
};

int address_parse(const char *text, struct address *out)
{
	autofree char *copy = xasprintf("%s", text);
	char *suffix = copy;
	uint64_t length;
	struct ip ip;

	TRY(ip_parse(strsep(&suffix, "/"), &ip));
	if (!suffix)
		return fail(EINVAL, "\"%s\" lacks a prefix length, such as /24", text);
	TRY(parse_unsigned(suffix, ip.size * CHAR_BIT, &length));
	*out = (struct address){ .local = ip, .prefix_length = (uint8_t)length };
	return 0;
}

static const struct nlattr *find(const struct nlmsghdr *reply, uint16_t type)
{
	return attribute_find(reply, sizeof(struct ifaddrmsg), type);
}

static struct address read_address(const struct nlmsghdr *reply)
{
	const struct ifaddrmsg *body = mnl_nlmsg_get_payload(reply);
	/* IFA_ADDRESS is the peer if there is one, and otherwise the address itself. */
	const struct ip far = ip_get(find(reply, IFA_ADDRESS));
	const struct ip local = find(reply, IFA_LOCAL) ? ip_get(find(reply, IFA_LOCAL)) : far;

	return (struct address){
		.local = local,
		.peer = memcmp(&far, &local, sizeof(far)) != 0 ? far : (struct ip){},
		.broadcast = ip_get(find(reply, IFA_BROADCAST)),
		.prefix_length = body->ifa_prefixlen,
		.scope = body->ifa_scope,
		.flags = attribute_u32(find(reply, IFA_FLAGS), body->ifa_flags),
		.metric = attribute_u32(find(reply, IFA_RT_PRIORITY), 0),
	};
}

int address_dump(struct netlink *netlink, unsigned link, struct arena *arena, address_list *out)
{
	reply_list replies;

	TRY(netlink_dump(netlink, RTM_GETADDR, sizeof(struct ifaddrmsg), arena, &replies));
	*out = (address_list){};
	FOREACH (reply, replies) {
		const struct ifaddrmsg *body = mnl_nlmsg_get_payload(*reply);

		if (body->ifa_index == link &&
		    (body->ifa_family == AF_INET || body->ifa_family == AF_INET6))
			*LIST_APPEND(arena, *out) = read_address(*reply);
	}
	return 0;
}

int address_add(struct netlink *netlink, unsigned link, const struct address *address)
{
	const struct ifaddrmsg body = {
		.ifa_family = ip_family(&address->local),
		.ifa_prefixlen = address->prefix_length,
		.ifa_scope = address->scope,
		.ifa_index = link,
	};
	union request request;
	struct nlmsghdr *message = request_start(&request, RTM_NEWADDR, NLM_F_CREATE | NLM_F_EXCL,
	                                         &body, sizeof(body));

	ip_put(message, IFA_LOCAL, &address->local);
	ip_put(message, IFA_ADDRESS, &address->peer);
	ip_put(message, IFA_BROADCAST, &address->broadcast);
	mnl_attr_put_u32(message, IFA_FLAGS, address->flags & SETTABLE_FLAGS);
	mnl_attr_put_u32(message, IFA_RT_PRIORITY, address->metric);
	return netlink_command(netlink, message);
}
