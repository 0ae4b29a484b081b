#include "netlink/link.h"

#include <linux/rtnetlink.h>
#include <linux/veth.h>
#include <net/if_arp.h>
#include <stdio.h>

#include "base/error.h"
#include "base/text.h"

static struct nlmsghdr *start(union request *request, uint16_t type, unsigned index)
{
	const struct ifinfomsg body = { .ifi_index = (int)index };

	return request_start(request, type, 0, &body, sizeof(body));
}

static void put_up(struct nlmsghdr *message)
{
	struct ifinfomsg *body = mnl_nlmsg_get_payload(message);

	body->ifi_flags = body->ifi_change = IFF_UP;
}

static int put_name(struct nlmsghdr *message, const char *name)
{
	if (!*name || strlen(name) >= IFNAMSIZ)
		return fail(EINVAL, "an interface's name has 1 to %d bytes", IFNAMSIZ - 1);
	mnl_attr_put_strz(message, IFLA_IFNAME, name);
	return 0;
}

static void read_link(const struct nlmsghdr *reply, struct link *out)
{
	const struct ifinfomsg *body = mnl_nlmsg_get_payload(reply);
	const struct nlattr *name = attribute_find(reply, sizeof(*body), IFLA_IFNAME);
	const struct nlattr *info = attribute_find(reply, sizeof(*body), IFLA_LINKINFO);
	const struct nlattr *mac = attribute_find(reply, sizeof(*body), IFLA_ADDRESS);
	/* The kernel puts the kind first, if there is one. */
	const struct nlattr *kind =
		info && mnl_attr_get_payload_len(info) ? mnl_attr_get_payload(info) : nullptr;

	*out = (struct link){
		.index = (unsigned)body->ifi_index,
		.flags = body->ifi_flags,
		.master = attribute_u32(attribute_find(reply, sizeof(*body), IFLA_MASTER), 0),
		.mtu = attribute_u32(attribute_find(reply, sizeof(*body), IFLA_MTU), 0),
		.is_ethernet = body->ifi_type == ARPHRD_ETHER && mac,
	};
	if (out->is_ethernet)
		memcpy(&out->mac, mnl_attr_get_payload(mac), sizeof(out->mac));
	if (name)
		(void)snprintf(out->name, sizeof(out->name), "%s", mnl_attr_get_str(name));
	if (kind && mnl_attr_get_type(kind) == IFLA_INFO_KIND)
		(void)snprintf(out->kind, sizeof(out->kind), "%s", mnl_attr_get_str(kind));
}

int link_find(struct netlink *netlink, const char *name, struct link *out)
{
	autoarena struct arena arena = {};
	union request request;
	struct nlmsghdr *message = start(&request, RTM_GETLINK, 0);
	reply_list replies;

	TRY(put_name(message, name));
	TRY(netlink_query(netlink, message, &arena, &replies));
	if (replies.count != 1)
		return fail(EPROTO, "the kernel described %zu interfaces", replies.count);
	read_link(replies.items[0], out);
	return 0;
}

int link_dump(struct netlink *netlink, struct arena *arena, link_list *out)
{
	autoarena struct arena scratch = {};
	reply_list replies;

	TRY(netlink_dump(netlink, RTM_GETLINK, sizeof(struct ifinfomsg), &scratch, &replies));
	*out = (link_list){};
	FOREACH (reply, replies)
		read_link(*reply, LIST_APPEND(arena, *out));
	return 0;
}

int link_set_up(struct netlink *netlink, unsigned index)
{
	union request request;
	struct nlmsghdr *message = start(&request, RTM_SETLINK, index);

	put_up(message);
	return netlink_command(netlink, message);
}

int link_set_master(struct netlink *netlink, unsigned index, unsigned master)
{
	union request request;
	struct nlmsghdr *message = start(&request, RTM_SETLINK, index);

	mnl_attr_put_u32(message, IFLA_MASTER, master);
	return netlink_command(netlink, message);
}

int link_delete(struct netlink *netlink, unsigned index)
{
	union request request;

	return netlink_command(netlink, start(&request, RTM_DELLINK, index));
}

int link_rename(struct netlink *netlink, unsigned index, const char *name)
{
	union request request;
	struct nlmsghdr *message = start(&request, RTM_SETLINK, index);

	TRY(put_name(message, name));
	return netlink_command(netlink, message);
}

int link_move(struct netlink *netlink, unsigned index, int netns, const char *name)
{
	union request request;
	struct nlmsghdr *message = start(&request, RTM_SETLINK, index);

	TRY(put_name(message, name));
	mnl_attr_put_u32(message, IFLA_NET_NS_FD, (uint32_t)netns);
	return netlink_command(netlink, message);
}

int link_add_veth(struct netlink *netlink, const struct link *bridge, int netns, const char *name)
{
	union request request;
	struct nlmsghdr *message = start(&request, RTM_NEWLINK, 0);
	struct nlattr *info, *data, *peer;

	message->nlmsg_flags |= NLM_F_CREATE | NLM_F_EXCL;
	put_up(message);
	mnl_attr_put_u32(message, IFLA_MASTER, bridge->index);
	/* A bridge lowers its MTU to that of its smallest port. */
	mnl_attr_put_u32(message, IFLA_MTU, bridge->mtu);

	info = mnl_attr_nest_start(message, IFLA_LINKINFO);
	mnl_attr_put_strz(message, IFLA_INFO_KIND, "veth");
	data = mnl_attr_nest_start(message, IFLA_INFO_DATA);
	peer = mnl_attr_nest_start(message, VETH_INFO_PEER);
	mnl_nlmsg_put_extra_header(message, sizeof(struct ifinfomsg));
	TRY(put_name(message, name));
	mnl_attr_put_u32(message, IFLA_NET_NS_FD, (uint32_t)netns);
	mnl_attr_put_u32(message, IFLA_MTU, bridge->mtu);
	mnl_attr_nest_end(message, peer);
	mnl_attr_nest_end(message, data);
	mnl_attr_nest_end(message, info);
	return netlink_command(netlink, message);
}

static int put_model(struct nlmsghdr *message, const struct link *model)
{
	struct ifinfomsg *body = mnl_nlmsg_get_payload(message);

	body->ifi_change = IFF_NOARP;
	body->ifi_flags = model->flags & IFF_NOARP;
	mnl_attr_put(message, IFLA_ADDRESS, sizeof(model->mac), &model->mac);
	mnl_attr_put_u32(message, IFLA_MTU, model->mtu);
	return put_name(message, model->name);
}

int link_imitate(struct netlink *netlink, unsigned index, const struct link *model)
{
	union request request;
	struct nlmsghdr *message = start(&request, RTM_SETLINK, index);

	TRY(put_model(message, model));
	return netlink_command(netlink, message);
}

int link_add_macvlan(struct netlink *netlink, unsigned parent, unsigned index,
                     const struct link *model)
{
	union request request;
	struct nlmsghdr *message = start(&request, RTM_NEWLINK, index);
	struct nlattr *info;

	message->nlmsg_flags |= NLM_F_CREATE | NLM_F_EXCL;
	TRY(put_model(message, model));
	mnl_attr_put_u32(message, IFLA_LINK, parent);
	info = mnl_attr_nest_start(message, IFLA_LINKINFO);
	mnl_attr_put_strz(message, IFLA_INFO_KIND, "macvlan");
	mnl_attr_nest_end(message, info);
	return netlink_command(netlink, message);
}
