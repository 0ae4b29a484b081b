#include "policy/resolver.h"

#include <sys/stat.h>

#include "gateway/control.h"

static const char *source_of(struct container *container, struct oci_config *config,
                             const char *path)
{
	const char *source = path;

	FOREACH (mount, config->mounts) {
		if (!streq(mount->destination, path) || !(mount->flags & OCI_MOUNT_BIND) ||
		    !mount->source)
			continue;
		oci_mount_make_read_only(&container->arena, mount);
		source = container_path_in_bundle(container, mount->source);
	}
	return source;
}

struct resolver_files resolver_find(struct container *container, struct oci_config *config)
{
	return (struct resolver_files){ source_of(container, config, "/etc/resolv.conf"),
		                        source_of(container, config, "/etc/hosts") };
}

int resolver_write_for_guest(struct container *container, const struct resolver_files *files)
{
	enum {
		MAX_SIZE = 64 << 10
	};
	struct arena *arena = &container->arena;
	const char *search = "", *options = "", *text;
	struct buffer engines = {};
	const int result = file_read(arena, AT_FDCWD, files->resolv_conf, MAX_SIZE, &engines);

	if (result < 0 && result != -ENOENT)
		return result;
	while ((text = strsep(&engines.data, "\n"))) {
		if (text_after(text, "search") || text_after(text, "domain"))
			search = text;
		if (text_after(text, "options"))
			options = text;
	}
	text = arena_printf(arena, "nameserver " GATEWAY_ADDRESS "\n%s%s%s%s", search,
	                    *search ? "\n" : "", options, *options ? "\n" : "");
	TRY(file_publish(container->dir, GUEST_RESOLV_CONF, 0644, text, strlen(text)));
	return fchmodat(container->dir, GUEST_RESOLV_CONF, 0644, 0) < 0
	               ? fail_errno("%s/" GUEST_RESOLV_CONF, container->directory)
	               : 0;
}
