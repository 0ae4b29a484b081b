/*
 * Only a cover on a directory counts. One on the file itself falls off when the file is replaced,
 * which is how secrets and logs are rotated.
 */
#include "policy/exposure.h"

#include <limits.h>

#include "base/beneath.h"
#include "base/error.h"
#include "vm/shares.h"

enum {
	MAX_LINKS = 40 /* the kernel's */
};

/* A mask is left out where there is nothing to mask, though the monitor may make it later. */
static bool is_masked(const char *path, const char *inside, string_list masks)
{
	FOREACH (mask, masks) {
		autofree char *masked = nullptr;
		size_t below;

		if (!path_is_within(inside, *mask))
			continue;
		below = strlen(inside) - strlen(*mask);
		masked = xasprintf("%.*s", (int)(below < strlen(path) ? strlen(path) - below : 1),
		                   path);
		if (access(masked, F_OK) == 0)
			return true;
	}
	return false;
}

/* A guest need not mount its own file systems, nor what lies in them or in a pod's volumes. */
static bool is_the_hosts(const struct container *container, const struct oci_mount *cover)
{
	for (const struct oci_mount *mount = container->config->mounts.items; mount <= cover;
	     mount++)
		if (!share_is_needed(mount) &&
		    path_is_within(cover->destination, mount->destination))
			return false;
	return !container->record.vm_in_pod;
}

static bool is_covered(const struct exposure *exposure, const struct window *window,
                       const char *directory, const char *inside)
{
	const struct oci_config *config = exposure->container->config;
	const struct oci_mount *end = config->mounts.items + config->mounts.count;

	for (const struct oci_mount *later = window->later; later < end; later++)
		if (!(later->flags & OCI_MOUNT_REMOUNT) &&
		    path_is_within(inside, later->destination) &&
		    (!exposure->is_vm || is_the_hosts(exposure->container, later)))
			return true;
	return is_masked(directory, inside, config->os.masked_paths);
}

/* Where the container finds the resolved `path`, or nullptr. Covers count from `directory` up. */
static const char *find(const struct exposure *exposure, const char *path, const char *directory,
                        bool for_writing)
{
	struct arena *arena = &exposure->container->arena;

	FOREACH (window, exposure->windows) {
		const size_t skipped = strlen(window->source);
		const char *inside;

		if (!path_is_within(path, window->source))
			continue;
		inside = path_clean(
			arena, arena_printf(arena, "%s/%s", window->destination, path + skipped));
		if (exposure->may_unmount ||
		    !((for_writing && window_is_read_only(arena, window, path)) ||
		      is_covered(exposure, window, directory,
		                 path == directory ? inside : path_parent(arena, inside))))
			return inside;
	}
	return nullptr;
}

/* Follows `path` as the kernel would. Returns a directory on the way that is writable inside. */
static const char *find_on_way(const struct exposure *exposure, const char *path, int *links)
{
	struct arena *arena = &exposure->container->arena;

	for (; !streq(path, "/"); path = path_parent(arena, path)) {
		const char *directory = path_resolve(arena, path_parent(arena, path));
		const char *inside = find(exposure, directory, directory, true);
		char target[PATH_MAX] = "";

		if (!inside && readlink(path, target, sizeof(target) - 1) > 0 &&
		    ++*links <= MAX_LINKS)
			inside = find_on_way(exposure,
			                     arena_printf(arena, "%s%s%s",
			                                  *target == '/' ? "" : directory,
			                                  *target == '/' ? "" : "/", target),
			                     links);
		if (inside)
			return inside;
	}
	return nullptr;
}

int exposure_check(const struct exposure *exposure, const char *what, const char *path,
                   unsigned ways)
{
	struct arena *arena = &exposure->container->arena;
	const bool for_writing = !(ways & EXPOSED_TO_READ);
	const char *real, *inside;

	if (!path)
		return 0;
	real = path_resolve(arena, path);
	inside = find(exposure, real, path_parent(arena, real), for_writing);
	if (inside)
		return fail(EPERM, "mounts: the container could %s %s, %s, as %s",
		            for_writing ? "write" : "read", what, path, inside);
	inside = ways & EXPOSED_TO_REDIRECT ? find_on_way(exposure, path, &(int){}) : nullptr;
	if (inside)
		return fail(
			EPERM,
			"mounts: the container could redirect the path of %s, %s, by writing in %s",
			what, path, inside);
	return 0;
}
