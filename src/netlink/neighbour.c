#include "netlink/neighbour.h"

#include <linux/rtnetlink.h>
#include <string.h>

int neighbour_dump(struct netlink *netlink, unsigned link, struct arena *arena, neighbour_list *out)
{
	reply_list replies;

	TRY(netlink_dump(netlink, RTM_GETNEIGH, sizeof(struct ndmsg), arena, &replies));
	*out = (neighbour_list){};
	FOREACH (reply, replies) {
		const struct ndmsg *body = mnl_nlmsg_get_payload(*reply);
		const struct nlattr *mac = attribute_find(*reply, sizeof(*body), NDA_LLADDR);
		struct neighbour *neighbour;

		if (body->ndm_ifindex != (int)link || !(body->ndm_state & NUD_PERMANENT) || !mac ||
		    mnl_attr_get_payload_len(mac) != sizeof(neighbour->mac))
			continue;
		neighbour = LIST_APPEND(arena, *out);
		neighbour->ip = ip_get(attribute_find(*reply, sizeof(*body), NDA_DST));
		memcpy(&neighbour->mac, mnl_attr_get_payload(mac), sizeof(neighbour->mac));
	}
	return 0;
}

int neighbour_add(struct netlink *netlink, unsigned link, const struct neighbour *neighbour)
{
	const struct ndmsg body = {
		.ndm_family = ip_family(&neighbour->ip),
		.ndm_ifindex = (int)link,
		.ndm_state = NUD_PERMANENT,
	};
	union request request;
	struct nlmsghdr *message = request_start(&request, RTM_NEWNEIGH,
	                                         NLM_F_CREATE | NLM_F_REPLACE, &body, sizeof(body));

	ip_put(message, NDA_DST, &neighbour->ip);
	mnl_attr_put(message, NDA_LLADDR, sizeof(neighbour->mac), &neighbour->mac);
	return netlink_command(netlink, message);
}
