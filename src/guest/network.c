#include "guest/network.h"

#include <linux/rtnetlink.h>
#include <net/if.h>
#include <string.h>
#include <sys/ioctl.h>

#include "base/procfs.h"

enum {
	CARRIER_POLL_US = 200,
	CARRIER_POLLS = 50 * 1000
};

static int apply_setting(int proc, const struct nlmsghdr *message)
{
	const struct guest_setting *setting = NLMSG_DATA(message);
	autoarena struct arena arena = {};
	struct buffer old = { (char[]){ "" } };

	if (message->nlmsg_flags & NLM_F_APPEND)
		TRY(procfs_read(&arena, proc, setting->path, &old));
	return procfs_write(
		proc, setting->path,
		arena_printf(&arena, "%s%s%s", setting->value, old.size > 1 ? "," : "", old.data));
}

/* The kernel learns of the carrier in the background, and drops what is sent before. */
static int await_carrier(int netlink, const struct ifinfomsg *link)
{
	struct ifreq request = { .ifr_ifindex = link->ifi_index };

	for (int poll = 0; poll < CARRIER_POLLS; poll++) {
		if ((poll == 0 && ioctl(netlink, SIOCGIFNAME, &request) < 0) ||
		    ioctl(netlink, SIOCGIFFLAGS, &request) < 0)
			return fail_errno("examine interface %d", link->ifi_index);
		if (request.ifr_flags & IFF_RUNNING)
			return 0;
		usleep(CARRIER_POLL_US);
	}
	return fail(ETIMEDOUT, "%s has no carrier in the guest", request.ifr_name);
}

static const char *purpose(const struct nlmsghdr *message)
{
	switch (message->nlmsg_type) {
	case RTM_NEWLINK:
		return "add a second interface, as a macvlan";
	case RTM_NEWADDR:
		return "add an address";
	case RTM_NEWROUTE:
		return "add a route";
	case RTM_NEWNEIGH:
		return "add a neighbour";
	default:
		return "configure an interface";
	}
}

static int apply_request(int netlink, const struct nlmsghdr *message)
{
	const struct ifinfomsg *link = NLMSG_DATA(message);
	struct {
		struct nlmsghdr header;
		struct nlmsgerr outcome;
	} reply;

	if (send(netlink, message, message->nlmsg_len, 0) < 0 ||
	    recv(netlink, &reply, sizeof(reply), 0) < 0)
		return fail_errno("talk to the guest's kernel");
	errno = -reply.outcome.error;
	/* The kernel has made the link-local address itself; linux.sysctl may turn IPv6 off. */
	if (errno != 0 && !(link->ifi_family == AF_INET6 && (errno == EEXIST || errno == EACCES)))
		return fail_errno("in the guest, %s", purpose(message));
	return message->nlmsg_type == RTM_SETLINK && link->ifi_flags & IFF_UP
	               ? await_carrier(netlink, link)
	               : 0;
}

int network_run_script(struct buffer script)
{
	autoclose int netlink = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE);
	autoclose int proc = -1;
	size_t left = script.size;

	if (netlink < 0)
		return fail_errno("open a netlink socket");
	TRY(proc = procfs_open());
	for (struct nlmsghdr *message = (void *)script.data; NLMSG_OK(message, left);
	     message = NLMSG_NEXT(message, left))
		TRY(message->nlmsg_type == GUEST_SETTING ? apply_setting(proc, message)
		                                         : apply_request(netlink, message));
	return 0;
}
