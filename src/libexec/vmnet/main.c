/*
 * agentbox-vmnet [--gateway] 3<NETNS 4<>SOCKET 5>SCRIPT
 *
 * Prepares a network namespace for a microVM, as vmnet.h describes. It sends the tap over SOCKET,
 * and writes the guest's part to SCRIPT. If no interface is up, it does neither. With
 * --gateway, NETNS is the inner namespace of a network policy.
 */
#include <linux/if_tun.h>
#include <linux/nsfs.h>
#include <sched.h>
#include <sys/ioctl.h>

#include "base/procfs.h"
#include "base/socket.h"
#include "gateway/control.h"
#include "libexec/finish.h"
#include "libexec/vmnet/vmnet.h"
#include "vm/network.h"

enum {
	NETNS_FD = 3,
	SOCKET_FD,
	SCRIPT_FD
};

/* The tap lasts as long as the descriptor that this returns. */
static int make_tap(struct netlink *netlink, const struct host_side *side, struct link *out)
{
	/* The tap of the container before may not have gone yet. */
	struct ifreq request = { .ifr_name = "agentbox%d",
		                 .ifr_flags = IFF_TAP | IFF_NO_PI | IFF_VNET_HDR };
	autoclose int tap = open("/dev/net/tun", O_RDWR | O_CLOEXEC);
	autofree char *no_ipv6 = nullptr;
	int result;

	if (tap < 0 || ioctl(tap, TUNSETIFF, &request) < 0)
		return fail_errno("make a tap with /dev/net/tun");
	TRY(link_find(netlink, request.ifr_name, out));
	/* Without ARP, a link sends to its own MAC address. This makes that the guest's. */
	out->flags |= IFF_NOARP;
	out->mac = side->carrier->link.mac;
	TRY(link_imitate(netlink, out->index, out));
	/* It would take the guest's link-local address. */
	no_ipv6 = xasprintf("sys/net/ipv6/conf/%s/disable_ipv6", out->name);
	result = procfs_write(side->proc, no_ipv6, "1");
	if (result < 0 && result != -ENOENT)
		return result;
	TRY(link_set_up(netlink, out->index));
	return fd_take(&tap);
}

static int adjust_settings(const struct host_side *side)
{
	autofree char *range = xasprintf("%d %d", FIRST_RESOLVER_PORT, UINT16_MAX);

	/* These two concern only packets that are put on the loopback from outside. */
	TRY(procfs_write(side->proc, "sys/net/ipv4/conf/lo/route_localnet", "1"));
	TRY(procfs_write(side->proc, "sys/net/ipv4/conf/lo/accept_local", "1"));
	return side->resolver_udp
	               ? procfs_write(side->proc, "sys/net/ipv4/ip_local_port_range", range)
	               : 0;
}

static int install_rules(const struct host_side *side, const struct link *tap)
{
	autonetlink struct netlink owner = {};
	autoclose int claim = -1;

	TRY(netlink_open_protocol(&owner, NETLINK_NETFILTER));
	TRY(rules_apply(side, tap, &owner));
	if (side->is_inner)
		return 0;
	TRY(claim = socket_connect(AT_FDCWD, NETWORK_CLAIM, SOCK_DGRAM | SOCK_NONBLOCK));
	return socket_send(claim, "", 1, mnl_socket_get_fd(owner.socket));
}

/* An ordinary user has power over it only from inside the user namespace that owns it. */
static int enter_namespace(void)
{
	autoclose int owner = geteuid() == 0 ? -1 : ioctl(NETNS_FD, NS_GET_USERNS);

	if ((owner >= 0 && setns(owner, CLONE_NEWUSER) < 0) || setns(NETNS_FD, CLONE_NEWNET) < 0)
		return fail_errno("enter the network namespace");
	return 0;
}

static int run(struct host_side *side, FILE *script)
{
	autonetlink struct netlink netlink = {};
	autoclose int tap = -1;
	struct link link;

	if (!script)
		return fail(EINVAL, "usage: agentbox-vmnet [--gateway] 3<NETNS 4<>SOCKET 5>SCRIPT");
	TRY(enter_namespace());
	TRY(side->proc = procfs_open());
	TRY(netlink_open(&netlink));
	TRY(side->is_inner ? survey_inner(side) : survey_host_side(&netlink, side));
	if (!side->carrier)
		return 0;
	TRY(tap = make_tap(&netlink, side, &link));
	if (side->is_inner)
		TRY(address_add(&netlink, link.index,
		                &(struct address){ side->carrier->routes.items->gateway,
		                                   .prefix_length = GUEST_PREFIX_LENGTH }));
	TRY(install_rules(side, &link));
	TRY(adjust_settings(side));
	TRY(link_set_up(&netlink, LOOPBACK_INDEX));
	TRY(script_write(side, script));
	return fflush(script) != 0 ? fail_errno("write the guest's script")
	                           : socket_send(SOCKET_FD, "", 1, tap);
}

int main(int argc, char **argv)
{
	struct host_side side = { .is_inner = argc > 1 && streq(argv[1], "--gateway") };
	const int result = run(&side, fdopen(SCRIPT_FD, "w"));

	arena_free(&side.arena);
	return finish(result);
}
