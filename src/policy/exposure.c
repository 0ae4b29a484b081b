/*
 * Only a cover on a directory counts. One on the file itself falls off when the file is replaced,
 * which is how secrets and logs are rotated.
 */
#include "policy/exposure.h"

#include <limits.h>
#include <sys/mount.h>
#include <sys/stat.h>

#include "base/beneath.h"
#include "base/error.h"
#include "vm/shares.h"

enum {
	MAX_LINKS = 40 /* the kernel's */
};

/* The root or a bind mount. */
struct window {
	const char *source, *destination;
	const struct oci_mount *later; /* the first mount that could lie over it */
	bool top_is_read_only, all_is_read_only;
};

/* For an absolute path whose last parts may not exist yet. */
static const char *resolve(struct arena *arena, const char *path)
{
	autofree char *real = realpath(path, NULL);

	if (real || streq(path, "/"))
		return arena_printf(arena, "%s", real ? real : path);
	return path_clean(arena,
	                  arena_printf(arena, "%s%s", resolve(arena, path_parent(arena, path)),
	                               strrchr(path, '/')));
}

struct exposure exposure_of(struct container *container, bool is_vm, bool may_unmount)
{
	const struct oci_config *config = container->config;
	struct exposure exposure = { container, is_vm, may_unmount };
	struct arena *arena = &container->arena;

	*LIST_APPEND(arena, exposure.windows) =
		(struct window){ container->record.rootfs, "/", config->mounts.items,
		                 config->root.readonly };
	FOREACH (mount, config->mounts)
		if ((mount->flags & OCI_MOUNT_BIND) && mount->source)
			*LIST_APPEND(arena, exposure.windows) = (struct window){
				resolve(arena, container_path_in_bundle(container, mount->source)),
				mount->destination,
				mount + 1,
				mount->attributes.set & MOUNT_ATTR_RDONLY,
				mount->recursive_attributes.set & MOUNT_ATTR_RDONLY,
			};
	return exposure;
}

/* A mask is left out where there is nothing to mask, though the monitor may make it later. */
static bool is_masked(const char *path, const char *inside, string_list masks)
{
	FOREACH (mask, masks) {
		autofree char *masked = NULL;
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

static bool is_read_only(struct arena *arena, const struct window *window, const char *path)
{
	return window->all_is_read_only ||
	       (window->top_is_read_only &&
	        path_mount_id(arena, path) == path_mount_id(arena, window->source));
}

/* Where the container would find the resolved `path`, or NULL. Covers count from `directory` up. */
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
		    !((for_writing && is_read_only(arena, window, path)) ||
		      is_covered(exposure, window, directory,
		                 path == directory ? inside : path_parent(arena, inside))))
			return inside;
	}
	return NULL;
}

/* Follows `path` as the kernel would. Returns a directory on the way that is writable inside. */
static const char *find_on_way(const struct exposure *exposure, const char *path, int *links)
{
	struct arena *arena = &exposure->container->arena;

	for (; !streq(path, "/"); path = path_parent(arena, path)) {
		const char *directory = resolve(arena, path_parent(arena, path));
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
	return NULL;
}

int exposure_check(const struct exposure *exposure, const char *what, const char *path,
                   unsigned ways)
{
	struct arena *arena = &exposure->container->arena;
	const bool for_writing = !(ways & EXPOSED_TO_READ);
	const char *real, *inside;

	if (!path)
		return 0;
	real = resolve(arena, path);
	inside = find(exposure, real, path_parent(arena, real), for_writing);
	if (inside)
		return fail(EPERM, "mounts: the container could %s %s, %s, as %s",
		            for_writing ? "write" : "read", what, path, inside);
	inside = ways & EXPOSED_TO_REDIRECT ? find_on_way(exposure, path, &(int){ 0 }) : NULL;
	if (inside)
		return fail(
			EPERM,
			"mounts: the container could redirect the path of %s, %s, by writing in %s",
			what, path, inside);
	return 0;
}
