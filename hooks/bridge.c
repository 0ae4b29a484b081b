/*
 * bridge --bridge NAME --address IP/LENGTH... [--gateway IP]... [--interface NAME]
 *
 * A createRuntime hook that connects the container to a bridge with a veth pair. The kernel
 * removes the pair with the container's network namespace, so there is no poststop half.
 * Everything comes from the arguments: annotations may be a tenant's.
 */
#include <getopt.h>
#include <sys/stat.h>

#include "hooks/state.h"
#include "libexec/finish.h"
#include "netlink/address.h"
#include "netlink/link.h"
#include "netlink/route.h"

struct plan {
	const char *bridge, *interface;
	address_list addresses;
	LIST(struct ip) gateways;
};

static int usage(void)
{
	return fail(EINVAL, "usage: bridge --bridge NAME --address IP/LENGTH... [--gateway IP]... "
	                    "[--interface NAME]");
}

static int parse_arguments(struct arena *arena, int argc, char **argv, struct plan *plan)
{
	static const struct option options[] = {
		{ "address", required_argument, nullptr, 'a' },
		{ "bridge", required_argument, nullptr, 'b' },
		{ "gateway", required_argument, nullptr, 'g' },
		{ "interface", required_argument, nullptr, 'i' },
		{},
	};
	int option;

	while ((option = getopt_long(argc, argv, ":", options, nullptr)) != -1) {
		if (option == 'a')
			TRY(address_parse(optarg, LIST_APPEND(arena, plan->addresses)));
		else if (option == 'g')
			TRY(ip_parse(optarg, LIST_APPEND(arena, plan->gateways)));
		else if (option == 'b')
			plan->bridge = optarg;
		else if (option == 'i')
			plan->interface = optarg;
		else
			return usage();
	}
	if (optind != argc || !plan->bridge || plan->addresses.count == 0)
		return usage();
	if (strchr(plan->interface, '%'))
		return fail(EINVAL, "--interface takes a name, not a template");
	return 0;
}

static int open_container_netns(struct arena *arena)
{
	autoclose int own = netns_open_own(), netns = -1;
	struct stat ours, theirs;
	const struct json *state;
	const char *pid, *path;

	TRY(own);
	TRY(state_read(arena, &state));
	TRY(state_field(state, "pid", JSON_NUMBER, &pid));
	path = arena_printf(arena, "/proc/%s/ns/net", pid);
	netns = open(path, O_RDONLY | O_CLOEXEC);
	if (netns < 0 || fstat(netns, &theirs) < 0 || fstat(own, &ours) < 0)
		return fail_errno("open %s", path);
	if (ours.st_dev == theirs.st_dev && ours.st_ino == theirs.st_ino)
		return fail(EINVAL, "the container has no network namespace of its own");
	return fd_take(&netns);
}

static int find_bridge(struct netlink *host, const char *name, struct link *out)
{
	const int result = link_find(host, name, out);

	if (result < 0)
		return fail_within(result, "bridge %s", name);
	return streq(out->kind, "bridge") ? 0 : fail(EINVAL, "%s is not a bridge", name);
}

static int configure(struct netlink *container, unsigned index, struct plan *plan)
{
	int result;

	TRY(link_set_up(container, index));
	FOREACH (address, plan->addresses) {
		/* Duplicate detection would withhold an IPv6 address for a second or two. */
		if (ip_family(&address->local) == AF_INET6)
			address->flags |= IFA_F_NODAD;
		result = address_add(container, index, address);
		if (result < 0)
			return fail_within(result, "address %s", ip_format(&address->local).text);
	}
	FOREACH (gateway, plan->gateways) {
		const struct route route = {
			.family = ip_family(gateway),
			.protocol = RTPROT_STATIC,
			.gateway = *gateway,
		};

		result = route_add(container, index, &route);
		if (result < 0)
			return fail_within(result, "gateway %s", ip_format(gateway).text);
	}
	return 0;
}

static int run(int argc, char **argv)
{
	autonetlink struct netlink host = {}, container = {};
	autoarena struct arena arena = {};
	struct plan plan = { .interface = "eth0" };
	autoclose int netns = -1;
	struct link bridge, inner;
	int result;

	TRY(parse_arguments(&arena, argc, argv, &plan));
	TRY(netns = open_container_netns(&arena));
	TRY(netlink_open(&host));
	TRY(netlink_open_in(&container, netns));
	TRY(find_bridge(&host, plan.bridge, &bridge));

	result = link_add_veth(&host, &bridge, netns, plan.interface);
	if (result < 0)
		return fail_within(result, "add %s to the container", plan.interface);
	TRY(link_find(&container, plan.interface, &inner));
	result = configure(&container, inner.index, &plan);
	/* A namespace that the container only joined outlives the failure. */
	if (result < 0)
		TRY(link_delete(&container, inner.index));
	return result;
}

int main(int argc, char **argv)
{
	return finish(run(argc, argv));
}
