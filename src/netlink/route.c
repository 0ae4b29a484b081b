#include "netlink/route.h"

#include "base/error.h"

static const struct nlattr *find(const struct nlmsghdr *reply, uint16_t type)
{
	return attribute_find(reply, sizeof(struct rtmsg), type);
}

static bool is_listed(const struct nlmsghdr *reply, unsigned link)
{
	const struct rtmsg *body = mnl_nlmsg_get_payload(reply);

	return (body->rtm_family == AF_INET || body->rtm_family == AF_INET6) &&
	       body->rtm_type == RTN_UNICAST && body->rtm_protocol != RTPROT_KERNEL &&
	       !(body->rtm_flags & RTM_F_CLONED) && attribute_u32(find(reply, RTA_OIF), 0) == link;
}

static struct route read_route(const struct nlmsghdr *reply)
{
	const struct rtmsg *body = mnl_nlmsg_get_payload(reply);

	return (struct route){
		.family = body->rtm_family,
		.prefix_length = body->rtm_dst_len,
		.scope = body->rtm_scope,
		.protocol = body->rtm_protocol,
		.on_link = body->rtm_flags & RTNH_F_ONLINK,
		.table = attribute_u32(find(reply, RTA_TABLE), body->rtm_table),
		.metric = attribute_u32(find(reply, RTA_PRIORITY), 0),
		.destination = ip_get(find(reply, RTA_DST)),
		.gateway = ip_get(find(reply, RTA_GATEWAY)),
		.preferred_source = ip_get(find(reply, RTA_PREFSRC)),
	};
}

int route_dump(struct netlink *netlink, unsigned link, struct arena *arena, route_list *out)
{
	reply_list replies;

	TRY(netlink_dump(netlink, RTM_GETROUTE, sizeof(struct rtmsg), arena, &replies));
	*out = (route_list){};
	/* The kernel refuses a gateway that no direct route reaches yet. */
	for (int indirect = 0; indirect <= 1; indirect++)
		FOREACH (reply, replies)
			if (is_listed(*reply, link) && !!find(*reply, RTA_GATEWAY) == indirect)
				*LIST_APPEND(arena, *out) = read_route(*reply);
	return 0;
}

int route_add(struct netlink *netlink, unsigned link, const struct route *route)
{
	const struct rtmsg body = {
		.rtm_family = route->family,
		.rtm_dst_len = route->prefix_length,
		.rtm_protocol = route->protocol,
		.rtm_scope = route->scope,
		.rtm_type = route->is_local ? RTN_LOCAL : RTN_UNICAST,
		.rtm_flags = route->on_link ? RTNH_F_ONLINK : 0,
	};
	union request request;
	struct nlmsghdr *message = request_start(&request, RTM_NEWROUTE,
	                                         NLM_F_CREATE | NLM_F_APPEND, &body, sizeof(body));

	mnl_attr_put_u32(message, RTA_OIF, link);
	mnl_attr_put_u32(message, RTA_TABLE, route->table ? route->table : RT_TABLE_MAIN);
	mnl_attr_put_u32(message, RTA_PRIORITY, route->metric);
	ip_put(message, RTA_DST, &route->destination);
	ip_put(message, RTA_GATEWAY, &route->gateway);
	ip_put(message, RTA_PREFSRC, &route->preferred_source);
	return netlink_command(netlink, message);
}
