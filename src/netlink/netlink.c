#include "netlink/netlink.h"

#include <sched.h>
#include <string.h>

#include "base/error.h"
#include "base/fd.h"

enum {
	DATAGRAM_SIZE = 32 << 10, /* the most that the kernel puts in one */
	DUMP_ATTEMPTS = 10,
};

int netlink_open(struct netlink *netlink)
{
	return netlink_open_protocol(netlink, NETLINK_ROUTE);
}

int netlink_open_protocol(struct netlink *netlink, int protocol)
{
	int on = 1;

	netlink->socket = mnl_socket_open2(protocol, SOCK_CLOEXEC);
	if (!netlink->socket || mnl_socket_bind(netlink->socket, 0, MNL_SOCKET_AUTOPID) < 0 ||
	    mnl_socket_setsockopt(netlink->socket, NETLINK_CAP_ACK, &on, sizeof(on)) < 0 ||
	    mnl_socket_setsockopt(netlink->socket, NETLINK_EXT_ACK, &on, sizeof(on)) < 0)
		return fail_errno("open a netlink socket");
	return 0;
}

int netns_open_own(void)
{
	static const char path[] = "/proc/thread-self/ns/net";
	const int fd = open(path, O_RDONLY | O_CLOEXEC);

	return fd < 0 ? fail_errno("open %s", path) : fd;
}

int netlink_open_in(struct netlink *netlink, int netns)
{
	autoclose int home = netns_open_own();
	int result;

	TRY(home);
	if (setns(netns, CLONE_NEWNET) < 0)
		return fail_errno("enter the network namespace");
	result = netlink_open(netlink);
	if (setns(home, CLONE_NEWNET) < 0)
		return fail_errno("leave the network namespace");
	return result;
}

void netlink_close(struct netlink *netlink)
{
	if (netlink->socket)
		mnl_socket_close(netlink->socket);
	netlink->socket = nullptr;
}

struct nlmsghdr *request_start(union request *request, uint16_t type, uint16_t flags,
                               const void *body, size_t size)
{
	struct nlmsghdr *header;

	/* libmnl leaves the padding after an attribute as it finds it. */
	memset(request, 0, sizeof(*request));
	header = mnl_nlmsg_put_header(request);
	header->nlmsg_type = type;
	header->nlmsg_flags = NLM_F_REQUEST | NLM_F_ACK | flags;
	memcpy(mnl_nlmsg_put_extra_header(header, size), body, size);
	return header;
}

const struct nlattr *attribute_find(const struct nlmsghdr *reply, size_t body_size, uint16_t type)
{
	const char *end = mnl_nlmsg_get_payload_tail(reply);

	for (const struct nlattr *attribute = mnl_nlmsg_get_payload_offset(reply, body_size);
	     mnl_attr_ok(attribute, (int)(end - (const char *)attribute));
	     attribute = mnl_attr_next(attribute))
		if (mnl_attr_get_type(attribute) == type)
			return attribute;
	return nullptr;
}

uint32_t attribute_u32(const struct nlattr *attribute, uint32_t otherwise)
{
	return attribute ? mnl_attr_get_u32(attribute) : otherwise;
}

/* Both an acknowledgement and the end of a dump start with a negative errno, or 0. */
int reply_outcome(const struct nlmsghdr *last)
{
	const int *code = mnl_nlmsg_get_payload(last);
	const size_t body_size =
		last->nlmsg_type == NLMSG_ERROR ? sizeof(struct nlmsgerr) : sizeof(*code);
	const struct nlattr *reason = attribute_find(last, body_size, NLMSGERR_ATTR_MSG);

	if (*code == 0)
		return 0;
	return fail(-*code, "%s", reason ? mnl_attr_get_str(reason) : strerror(-*code));
}

static int exchange(struct netlink *netlink, struct nlmsghdr *request, struct arena *arena,
                    reply_list *out)
{
	bool interrupted = false;

	*out = (reply_list){};
	request->nlmsg_seq = ++netlink->sequence;
	if (mnl_socket_sendto(netlink->socket, request, request->nlmsg_len) < 0)
		return fail_errno("send to netlink");
	for (;;) {
		struct nlmsghdr *reply = arena_alloc(arena, 1, DATAGRAM_SIZE);
		int left = (int)TEMP_FAILURE_RETRY(
			mnl_socket_recvfrom(netlink->socket, reply, DATAGRAM_SIZE));

		if (left < 0)
			return fail_errno("receive from netlink");
		for (; mnl_nlmsg_ok(reply, left); reply = mnl_nlmsg_next(reply, &left)) {
			if (reply->nlmsg_seq != request->nlmsg_seq)
				continue;
			interrupted |= (reply->nlmsg_flags & NLM_F_DUMP_INTR) != 0;
			if (reply->nlmsg_type == NLMSG_ERROR || reply->nlmsg_type == NLMSG_DONE)
				return interrupted ? fail(EAGAIN, "the list keeps changing")
				                   : reply_outcome(reply);
			*LIST_APPEND(arena, *out) = reply;
		}
	}
}

int netlink_query(struct netlink *netlink, struct nlmsghdr *request, struct arena *arena,
                  reply_list *out)
{
	int result = -EAGAIN;

	for (int attempt = 0; attempt < DUMP_ATTEMPTS && result == -EAGAIN; attempt++)
		result = exchange(netlink, request, arena, out);
	return result;
}

int netlink_dump(struct netlink *netlink, uint16_t type, size_t body_size, struct arena *arena,
                 reply_list *out)
{
	union request request;
	const void *all = arena_alloc(arena, 1, body_size);

	return netlink_query(netlink, request_start(&request, type, NLM_F_DUMP, all, body_size),
	                     arena, out);
}

int netlink_command(struct netlink *netlink, struct nlmsghdr *request)
{
	autoarena struct arena arena = {};
	reply_list none;

	if (!netlink->script)
		return exchange(netlink, request, &arena, &none);
	return fwrite(request, request->nlmsg_len, 1, netlink->script) == 1
	               ? 0
	               : fail_errno("record a netlink request");
}
