/*
 * agentbox-netdev HOST_NAME NEW_NAME [HOST_NAME NEW_NAME]...
 *
 * Applies linux.netDevices: moves interfaces from this network namespace to the one that is open
 * as descriptor 3. A move strips an interface of its addresses, routes and bridge, so those are
 * recorded for every interface, and the names are checked, before the first one moves. If a later
 * step fails, the record puts each back as it was.
 */
#include "base/fd.h"
#include "libexec/finish.h"
#include "netlink/address.h"
#include "netlink/link.h"
#include "netlink/route.h"

enum {
	CONTAINER_NETNS = 3
};

struct side {
	int netns;
	struct netlink netlink;
};

struct device {
	const char *new_name;
	struct link link; /* as it was on the host, like the two lists */
	address_list addresses;
	route_list routes;
	unsigned moved_index; /* in the container, or 0 */
};

typedef LIST(struct device) device_list;

static bool is_template(const char *name)
{
	return strstr(name, "%d");
}

static int record(struct side *host, struct arena *arena, const char *name, struct device *device)
{
	TRY(link_find(&host->netlink, name, &device->link));
	TRY(address_dump(&host->netlink, device->link.index, arena, &device->addresses));
	return route_dump(&host->netlink, device->link.index, arena, &device->routes);
}

static int check_name_is_free(struct side *container, const char *name)
{
	struct link taken;
	const int result = link_find(&container->netlink, name, &taken);

	if (result == 0)
		return fail(EEXIST, "the container already has an interface called %s", name);
	return result == -ENODEV ? 0 : fail_within(result, "%s", name);
}

/*
 * The kernel can move and rename in one request, but then a name that it refuses leaves the
 * interface moved, and a template leaves it under a name and an index that nobody was told. So it
 * travels under a name of our own. `*arrived` is set as soon as it is there.
 */
static int transfer(struct side *from, unsigned index, struct side *to, const char *name,
                    unsigned *arrived)
{
	autofree char *transit_name = xasprintf("agentbox%x", (unsigned)getpid());
	struct link link;
	int result;

	TRY(link_move(&from->netlink, index, to->netns, transit_name));
	TRY(link_find(&to->netlink, transit_name, &link));
	*arrived = link.index;
	result = link_rename(&to->netlink, link.index, name);
	return result < 0 ? fail_within(result, "rename to %s", name) : 0;
}

static int move_in(struct side *host, struct side *container, struct device *device)
{
	TRY(transfer(host, device->link.index, container, device->new_name, &device->moved_index));
	FOREACH (address, device->addresses) {
		int result = 0;

		if (address->flags & IFA_F_PERMANENT && address->scope == RT_SCOPE_UNIVERSE)
			result = address_add(&container->netlink, device->moved_index, address);
		if (result < 0)
			return fail_within(result, "add %s", ip_format(&address->local).text);
	}
	return link_set_up(&container->netlink, device->moved_index);
}

/*
 * Restores all that it can, and says whether that was everything. What the kernel has made again
 * by itself, such as a link-local address, gives EEXIST. A leased address is its owner's to renew.
 */
static bool move_back(struct side *host, struct side *container, struct device *device)
{
	struct netlink *netlink = &host->netlink;
	unsigned index = 0;
	bool whole = transfer(container, device->moved_index, host, device->link.name, &index) == 0;
	int result;

	if (!index)
		return false;
	if (device->link.master)
		whole &= link_set_master(netlink, index, device->link.master) == 0;
	FOREACH (address, device->addresses) {
		result =
			address->flags & IFA_F_PERMANENT ? address_add(netlink, index, address) : 0;
		whole &= result == 0 || result == -EEXIST;
	}
	if (device->link.flags & IFF_UP)
		whole &= link_set_up(netlink, index) == 0;
	FOREACH (route, device->routes) {
		result = route_add(netlink, index, route);
		whole &= result == 0 || result == -EEXIST;
	}
	return whole;
}

/* Returns `failure`, and keeps its text. */
static int undo(struct side *host, struct side *container, device_list devices, int failure)
{
	const struct saved_error cause = error_save();
	const char *damaged = nullptr;

	FOREACH (device, devices)
		if (device->moved_index && !move_back(host, container, device))
			damaged = device->link.name;
	if (damaged)
		return fail(-failure, "%s; and %s is not as it was on the host", cause.text,
		            damaged);
	error_restore(&cause);
	return failure;
}

static int move_all(struct side *host, struct side *container, device_list devices)
{
	/* Templates go last, or one could take the name that a later interface asks for. */
	for (int templates = 0; templates <= 1; templates++) {
		FOREACH (device, devices) {
			int result = 0;

			if (is_template(device->new_name) == templates)
				result = move_in(host, container, device);
			if (result < 0)
				return fail_within(result, "move %s", device->link.name);
		}
	}
	return 0;
}

static int run(struct side *host, struct side *container, int count, char **names)
{
	autoarena struct arena arena = {};
	device_list devices = {};
	int result;

	if (count < 2 || count % 2 != 0 || fcntl(container->netns, F_GETFD) < 0)
		return fail(EINVAL, "usage: agentbox-netdev HOST_NAME NEW_NAME... 3<NETNS");
	TRY(host->netns = netns_open_own());
	TRY(netlink_open(&host->netlink));
	TRY(netlink_open_in(&container->netlink, container->netns));

	for (; *names; names += 2) {
		struct device *device = LIST_APPEND(&arena, devices);

		*device = (struct device){ .new_name = is_set(names[1]) ? names[1] : names[0] };
		result = record(host, &arena, names[0], device);
		if (result == 0)
			result = check_name_is_free(container, device->new_name);
		if (result < 0)
			return fail_within(result, "move %s", names[0]);
	}
	result = move_all(host, container, devices);
	return result < 0 ? undo(host, container, devices, result) : 0;
}

int main(int argc, char **argv)
{
	struct side host = { .netns = -1 }, container = { .netns = CONTAINER_NETNS };
	const int result = run(&host, &container, argc - 1, argv + 1);

	netlink_close(&container.netlink);
	netlink_close(&host.netlink);
	return finish(result);
}
