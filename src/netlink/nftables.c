#include "netlink/nftables.h"

#include <linux/netfilter/nfnetlink.h>
#include <string.h>

#include "base/error.h"

enum {
	MESSAGE_SIZE = 2048, /* a rule of a dozen matches fits */
	/* Ahead of iptables' NAT chains, since the first translation of a flow is the only one. */
	NAT_PRIORITY = -150,
};

static struct nlmsghdr *latest(const struct ruleset *rules)
{
	return rules->messages.items[rules->messages.count - 1];
}

static struct nlmsghdr *add_message(struct ruleset *rules, uint16_t type, uint16_t flags)
{
	struct nlmsghdr *message =
		mnl_nlmsg_put_header(arena_alloc(&rules->arena, 1, MESSAGE_SIZE));
	struct nfgenmsg *body = mnl_nlmsg_put_extra_header(message, sizeof(*body));

	message->nlmsg_type = type;
	message->nlmsg_flags = NLM_F_REQUEST | flags;
	*body = (struct nfgenmsg){ rules->family, NFNETLINK_V0, htons(NFNL_SUBSYS_NFTABLES) };
	*LIST_APPEND(&rules->arena, rules->messages) = message;
	return message;
}

static struct nlmsghdr *add_object(struct ruleset *rules, uint16_t type, uint16_t flags)
{
	if (rules->messages.count == 0)
		add_message(rules, NFNL_MSG_BATCH_BEGIN, 0);
	return add_message(rules, NFNL_SUBSYS_NFTABLES << 8 | type, NLM_F_CREATE | flags);
}

static void put_number(struct ruleset *rules, uint16_t type, uint32_t value)
{
	mnl_attr_put_u32(latest(rules), type, htonl(value));
}

static void put_data(struct ruleset *rules, uint16_t type, const void *data, size_t size)
{
	struct nlattr *nest = mnl_attr_nest_start(latest(rules), type);

	mnl_attr_put(latest(rules), NFTA_DATA_VALUE, size, data);
	mnl_attr_nest_end(latest(rules), nest);
}

static int send_batch(struct ruleset *rules, struct netlink *netlink)
{
	char *batch = arena_alloc(&rules->arena, rules->messages.count, MESSAGE_SIZE), *end = batch;
	struct nlmsghdr *reply = arena_alloc(&rules->arena, 1, MESSAGE_SIZE);

	FOREACH (message, rules->messages)
		end = mempcpy(end, *message, ((struct nlmsghdr *)*message)->nlmsg_len);
	if (mnl_socket_sendto(netlink->socket, batch, (size_t)(end - batch)) < 0 ||
	    mnl_socket_recvfrom(netlink->socket, reply, MESSAGE_SIZE) < 0)
		return fail_errno("send to netlink");
	return reply_outcome(reply);
}

int ruleset_apply(struct ruleset *rules, struct netlink *netlink)
{
	int result;

	/* Failures are always reported, and come first, so one reply covers the whole batch. */
	latest(rules)->nlmsg_flags |= NLM_F_ACK;
	add_message(rules, NFNL_MSG_BATCH_END, 0);
	result = send_batch(rules, netlink);
	arena_free(&rules->arena);
	*rules = (struct ruleset){};
	return result;
}

void ruleset_table(struct ruleset *rules, uint8_t family, const char *name)
{
	rules->family = family;
	rules->table = name;
	mnl_attr_put_strz(add_object(rules, NFT_MSG_NEWTABLE, NLM_F_EXCL), NFTA_TABLE_NAME, name);
	put_number(rules, NFTA_TABLE_FLAGS, rules->outlasts_socket ? 0 : NFT_TABLE_F_OWNER);
}

/*
 * An old one is emptied, not deleted. After a batch that has removed anything, closing the socket
 * waits for an RCU grace period, and in a new table this removes nothing.
 */
void ruleset_lasting_table(struct ruleset *rules, uint8_t family, const char *name)
{
	rules->family = family;
	rules->table = name;
	mnl_attr_put_strz(add_object(rules, NFT_MSG_NEWTABLE, 0), NFTA_TABLE_NAME, name);
	mnl_attr_put_strz(add_object(rules, NFT_MSG_DELRULE, 0), NFTA_RULE_TABLE, name);
}

static void add_chain(struct ruleset *rules, const char *name, const char *type, uint32_t hook,
                      const char *device)
{
	struct nlmsghdr *message = add_object(rules, NFT_MSG_NEWCHAIN, 0);
	struct nlattr *nest;

	rules->chain = name;
	mnl_attr_put_strz(message, NFTA_CHAIN_TABLE, rules->table);
	mnl_attr_put_strz(message, NFTA_CHAIN_NAME, name);
	mnl_attr_put_strz(message, NFTA_CHAIN_TYPE, type);
	nest = mnl_attr_nest_start(message, NFTA_CHAIN_HOOK);
	put_number(rules, NFTA_HOOK_HOOKNUM, hook);
	put_number(rules, NFTA_HOOK_PRIORITY, device ? 0 : (uint32_t)NAT_PRIORITY);
	if (device)
		mnl_attr_put_strz(message, NFTA_HOOK_DEV, device);
	mnl_attr_nest_end(message, nest);
}

void ruleset_ingress_chain(struct ruleset *rules, const char *device)
{
	add_chain(rules, device, "filter", NF_NETDEV_INGRESS, device);
}

void ruleset_nat_chain(struct ruleset *rules, uint32_t hook)
{
	add_chain(rules, hook == NF_INET_PRE_ROUTING ? "prerouting" : "postrouting", "nat", hook,
	          nullptr);
}

void ruleset_filter_chain(struct ruleset *rules, uint32_t hook)
{
	add_chain(rules, hook == NF_INET_PRE_ROUTING ? "arrival" : "departure", "filter", hook,
	          nullptr);
}

void ruleset_rule(struct ruleset *rules)
{
	struct nlmsghdr *message = add_object(rules, NFT_MSG_NEWRULE, NLM_F_APPEND);

	mnl_attr_put_strz(message, NFTA_RULE_TABLE, rules->table);
	mnl_attr_put_strz(message, NFTA_RULE_CHAIN, rules->chain);
	rules->expressions = mnl_attr_nest_start(message, NFTA_RULE_EXPRESSIONS);
}

struct expression {
	struct ruleset *rules;
	struct nlattr *element, *data;
};

static struct expression expression_start(struct ruleset *rules, const char *name)
{
	struct expression expression = { rules,
		                         mnl_attr_nest_start(latest(rules), NFTA_LIST_ELEM) };

	mnl_attr_put_strz(latest(rules), NFTA_EXPR_NAME, name);
	expression.data = mnl_attr_nest_start(latest(rules), NFTA_EXPR_DATA);
	return expression;
}

static void expression_end(const struct expression *expression)
{
	struct nlmsghdr *message = latest(expression->rules);

	mnl_attr_nest_end(message, expression->data);
	mnl_attr_nest_end(message, expression->element);
	mnl_attr_nest_end(message, expression->rules->expressions);
}

/* What is put from here to the end of the block describes one step of the rule. */
#define EXPRESSION(rules, name)                                                                    \
	[[gnu::cleanup(expression_end), maybe_unused]] const struct expression expression =        \
		expression_start((rules), (name))

static void load_constant(struct ruleset *rules, uint32_t into, const void *data, size_t size)
{
	EXPRESSION(rules, "immediate");
	put_number(rules, NFTA_IMMEDIATE_DREG, into);
	put_data(rules, NFTA_IMMEDIATE_DATA, data, size);
}

static void load_meta(struct ruleset *rules, enum nft_meta_keys key)
{
	EXPRESSION(rules, "meta");
	put_number(rules, NFTA_META_DREG, NFT_REG_1);
	put_number(rules, NFTA_META_KEY, key);
}

static void load_field(struct ruleset *rules, struct packet_field field)
{
	EXPRESSION(rules, "payload");
	put_number(rules, NFTA_PAYLOAD_DREG, NFT_REG_1);
	put_number(rules, NFTA_PAYLOAD_BASE, field.header);
	put_number(rules, NFTA_PAYLOAD_OFFSET, field.offset);
	put_number(rules, NFTA_PAYLOAD_LEN, field.size);
}

static void apply_mask(struct ruleset *rules, const void *mask, uint32_t size)
{
	EXPRESSION(rules, "bitwise");
	put_number(rules, NFTA_BITWISE_SREG, NFT_REG_1);
	put_number(rules, NFTA_BITWISE_DREG, NFT_REG_1);
	put_number(rules, NFTA_BITWISE_LEN, size);
	put_data(rules, NFTA_BITWISE_MASK, mask, size);
	put_data(rules, NFTA_BITWISE_XOR, (const char[NFT_REG_SIZE]){}, size);
}

static void compare(struct ruleset *rules, enum nft_cmp_ops comparison, const void *value,
                    size_t size)
{
	EXPRESSION(rules, "cmp");
	put_number(rules, NFTA_CMP_SREG, NFT_REG_1);
	put_number(rules, NFTA_CMP_OP, comparison);
	put_data(rules, NFTA_CMP_DATA, value, size);
}

void rule_match_ethertype(struct ruleset *rules, uint16_t type)
{
	load_meta(rules, NFT_META_PROTOCOL);
	compare(rules, NFT_CMP_EQ, &(uint16_t){ htons(type) }, sizeof(type));
}

void rule_match_transport(struct ruleset *rules, uint8_t protocol)
{
	load_meta(rules, NFT_META_L4PROTO);
	compare(rules, NFT_CMP_EQ, &protocol, sizeof(protocol));
}

void rule_match_output(struct ruleset *rules, unsigned link)
{
	load_meta(rules, NFT_META_OIF);
	compare(rules, NFT_CMP_EQ, &link, sizeof(link));
}

void rule_match_field(struct ruleset *rules, struct packet_field field, enum nft_cmp_ops comparison,
                      const void *value, const void *mask)
{
	load_field(rules, field);
	if (mask)
		apply_mask(rules, mask, field.size);
	compare(rules, comparison, value, field.size);
}

void rule_verdict(struct ruleset *rules, uint32_t verdict)
{
	EXPRESSION(rules, "immediate");
	struct nlattr *data, *nest;

	put_number(rules, NFTA_IMMEDIATE_DREG, NFT_REG_VERDICT);
	data = mnl_attr_nest_start(latest(rules), NFTA_IMMEDIATE_DATA);
	nest = mnl_attr_nest_start(latest(rules), NFTA_DATA_VERDICT);
	put_number(rules, NFTA_VERDICT_CODE, verdict);
	mnl_attr_nest_end(latest(rules), nest);
	mnl_attr_nest_end(latest(rules), data);
}

void rule_reject(struct ruleset *rules)
{
	EXPRESSION(rules, "reject");
	put_number(rules, NFTA_REJECT_TYPE, NFT_REJECT_ICMPX_UNREACH);
	mnl_attr_put_u8(latest(rules), NFTA_REJECT_ICMP_CODE, NFT_REJECT_ICMPX_ADMIN_PROHIBITED);
}

void rule_intercept(struct ruleset *rules, uint16_t port)
{
	load_constant(rules, NFT_REG_1, &(uint16_t){ htons(port) }, sizeof(port));
	EXPRESSION(rules, "tproxy");
	put_number(rules, NFTA_TPROXY_FAMILY, NFPROTO_UNSPEC);
	put_number(rules, NFTA_TPROXY_REG_PORT, NFT_REG_1);
}

void rule_forward(struct ruleset *rules, unsigned link)
{
	load_constant(rules, NFT_REG_1, &link, sizeof(link));
	EXPRESSION(rules, "fwd");
	put_number(rules, NFTA_FWD_SREG_DEV, NFT_REG_1);
}

void rule_copy(struct ruleset *rules, unsigned link)
{
	load_constant(rules, NFT_REG_1, &link, sizeof(link));
	EXPRESSION(rules, "dup");
	put_number(rules, NFTA_DUP_SREG_DEV, NFT_REG_1);
}

static uint32_t netfilter_family(const struct ip *ip)
{
	return ip_family(ip) == AF_INET ? NFPROTO_IPV4 : NFPROTO_IPV6;
}

void rule_forward_to(struct ruleset *rules, unsigned link, const struct ip *neighbour)
{
	load_constant(rules, NFT_REG_1, &link, sizeof(link));
	load_constant(rules, NFT_REG_2, neighbour->bytes, neighbour->size);
	EXPRESSION(rules, "fwd");
	put_number(rules, NFTA_FWD_SREG_DEV, NFT_REG_1);
	put_number(rules, NFTA_FWD_SREG_ADDR, NFT_REG_2);
	put_number(rules, NFTA_FWD_NFPROTO, netfilter_family(neighbour));
}

void rule_translate(struct ruleset *rules, enum nft_nat_types type, const struct ip *ip,
                    uint16_t port)
{
	load_constant(rules, NFT_REG_1, ip->bytes, ip->size);
	if (port)
		load_constant(rules, NFT_REG_2, &(uint16_t){ htons(port) }, sizeof(port));
	EXPRESSION(rules, "nat");
	put_number(rules, NFTA_NAT_TYPE, type);
	put_number(rules, NFTA_NAT_FAMILY, netfilter_family(ip));
	put_number(rules, NFTA_NAT_REG_ADDR_MIN, NFT_REG_1);
	if (port)
		put_number(rules, NFTA_NAT_REG_PROTO_MIN, NFT_REG_2);
}
