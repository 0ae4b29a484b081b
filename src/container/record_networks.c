/* The links in the state root that lead from a network namespace to its container. */
#include "container/record.h"

#include <inttypes.h>
#include <limits.h>

#include "base/error.h"

/* No container can have this id. */
static char *network_link(const char *root, uint64_t inode)
{
	return xasprintf("%s.net@%" PRIu64, root, inode);
}

int record_link_networks(const struct container *container)
{
	const uint64_t inodes[] = { container->record.outer_network,
		                    container->record.inner_network };

	FOREACH_IN_TABLE (inode, inodes) {
		autofree char *link = network_link("", *inode);

		if (*inode == 0)
			continue;
		/* A stopped container's namespace is gone, and its number can be used again. */
		unlinkat(container->root, link, 0);
		if (symlinkat(container->id, container->root, link) < 0)
			return fail_errno("create %s/../%s", container->directory, link);
	}
	return 0;
}

static void unlink_network(const struct container *container, uint64_t inode)
{
	autofree char *link = inode != 0 ? network_link("", inode) : nullptr;
	char id[NAME_MAX + 1] = "";

	if (link && readlinkat(container->root, link, id, NAME_MAX) > 0 && streq(id, container->id))
		unlinkat(container->root, link, 0);
}

void record_unlink_networks(const struct container *container)
{
	unlink_network(container, container->record.outer_network);
	unlink_network(container, container->record.inner_network);
}

int record_open_by_network(const struct container *beside, uint64_t inode, struct container *out)
{
	autofree char *root = record_root_path(beside);
	autofree char *link = network_link(root, inode);
	char id[NAME_MAX + 1] = "";
	int result;

	if (readlink(link, id, NAME_MAX) < 0)
		return errno == ENOENT ? false : fail_errno("read %s", link);
	result = container_open(out, root, id);
	if (result < 0)
		return result == -ENOENT ? false : result;
	return out->record.outer_network == inode || out->record.inner_network == inode;
}
