#include "oci/mount.h"

#include <sys/mount.h>

#include "base/beneath.h"
#include "base/error.h"

const struct name oci_propagation_names[] = {
	{ "private", MS_PRIVATE },
	{ "rprivate", MS_PRIVATE | MS_REC },
	{ "shared", MS_SHARED },
	{ "rshared", MS_SHARED | MS_REC },
	{ "slave", MS_SLAVE },
	{ "rslave", MS_SLAVE | MS_REC },
	{ "unbindable", MS_UNBINDABLE },
	{ "runbindable", MS_UNBINDABLE | MS_REC },
	{ nullptr },
};

enum effect {
	FLAG,       /* sets `value` in the mount's flags */
	ATTRIBUTE,  /* sets the attributes in `mask` to `value` */
	RECURSIVE,  /* the same, for the mounts below too */
	SUPERBLOCK, /* the kernel takes this word for any new file system */
	NO_EFFECT,
};

/* clang-format off */
#define ATTRIBUTE_OPTION(name, mask, value) \
	{ name, ATTRIBUTE, value, mask }, { "r" name, RECURSIVE, value, mask }
#define SWITCH(on, off, bit) ATTRIBUTE_OPTION(on, bit, bit), ATTRIBUTE_OPTION(off, bit, 0)
#define ATIME(name, mode) ATTRIBUTE_OPTION(name, MOUNT_ATTR__ATIME, mode)
/* clang-format on */

static const struct option {
	const char *name;
	enum effect effect;
	unsigned value, mask;
} options[] = {
	SWITCH("ro", "rw", MOUNT_ATTR_RDONLY),
	SWITCH("nosuid", "suid", MOUNT_ATTR_NOSUID),
	SWITCH("nodev", "dev", MOUNT_ATTR_NODEV),
	SWITCH("noexec", "exec", MOUNT_ATTR_NOEXEC),
	SWITCH("nodiratime", "diratime", MOUNT_ATTR_NODIRATIME),
	SWITCH("nosymfollow", "symfollow", MOUNT_ATTR_NOSYMFOLLOW),
	ATIME("noatime", MOUNT_ATTR_NOATIME),
	ATIME("atime", MOUNT_ATTR_RELATIME),
	ATIME("relatime", MOUNT_ATTR_RELATIME),
	ATIME("norelatime", MOUNT_ATTR_RELATIME),
	ATIME("strictatime", MOUNT_ATTR_STRICTATIME),
	ATIME("nostrictatime", MOUNT_ATTR_RELATIME),
	{ "bind", FLAG, OCI_MOUNT_BIND },
	{ "rbind", FLAG, OCI_MOUNT_BIND | OCI_MOUNT_BIND_RECURSIVE },
	{ "remount", FLAG, OCI_MOUNT_REMOUNT },
	{ "tmpcopyup", FLAG, OCI_MOUNT_COPY_UP },
	{ "idmap", FLAG, OCI_MOUNT_IDMAP },
	{ "ridmap", FLAG, OCI_MOUNT_IDMAP | OCI_MOUNT_IDMAP_RECURSIVE },
	{ "sync", SUPERBLOCK },
	{ "async", SUPERBLOCK },
	{ "dirsync", SUPERBLOCK },
	{ "lazytime", SUPERBLOCK },
	{ "nolazytime", SUPERBLOCK },
	{ "mand", SUPERBLOCK },
	{ "nomand", SUPERBLOCK },
	{ "defaults", NO_EFFECT },
	/* File systems decide these for themselves, and fsconfig has no word for them. */
	{ "iversion", NO_EFFECT },
	{ "noiversion", NO_EFFECT },
	{ "loud", NO_EFFECT },
	{ "silent", NO_EFFECT },
};

const char *oci_mount_option_name(size_t index)
{
	if (index < ARRAY_SIZE(options))
		return options[index].name;
	return oci_propagation_names[index - ARRAY_SIZE(options)].name;
}

uint64_t oci_mount_attribute(const char *name)
{
	FOREACH_IN_TABLE (option, options)
		if (option->effect == ATTRIBUTE && streq(option->name, name))
			return option->value;
	return 0;
}

bool oci_may_mount_in_proc(const char *path)
{
	static const char allowed[] =
		"cpuinfo diskstats loadavg meminfo net/dev slabinfo stat swaps uptime "
		"sys/crypto/fips_enabled sys/kernel/ns_last_pid";
	const char *file = text_after(path, "/proc/");

	return file && text_has_word(allowed, " ", file);
}

static void change(struct oci_mount_attributes *attributes, const struct option *option)
{
	attributes->set = (attributes->set & ~(uint64_t)option->mask) | option->value;
	attributes->clear |= option->mask;
}

/* Returns whether the option is one that every kind of mount understands. */
static bool add_option(struct arena *arena, struct oci_mount *mount, const char *word)
{
	const struct name *propagation = name_find(oci_propagation_names, word);

	if (propagation) {
		*LIST_APPEND(arena, mount->propagation) = (unsigned long)propagation->value;
		return true;
	}
	FOREACH_IN_TABLE (option, options) {
		if (!streq(option->name, word))
			continue;
		if (option->effect == FLAG)
			mount->flags |= option->value;
		else if (option->effect == ATTRIBUTE)
			change(&mount->attributes, option);
		else if (option->effect == RECURSIVE)
			change(&mount->recursive_attributes, option);
		else if (option->effect == SUPERBLOCK)
			*LIST_APPEND(arena, mount->parameters) = word;
		return true;
	}
	*LIST_APPEND(arena, mount->parameters) = word;
	return false;
}

/* Cuts the next option off "size=1m,mode=755". Quotes hide commas, as SELinux contexts need. */
static const char *next_word(struct arena *arena, const char **list)
{
	const char *start = *list, *end = start;

	for (bool quoted = false; *end && (quoted || *end != ','); end++)
		quoted ^= *end == '"';
	*list = *end ? end + 1 : end;
	return arena_strndup(arena, start, (size_t)(end - start));
}

static int sort_options(struct arena *arena, struct oci_mount *mount)
{
	const char *foreign = nullptr;

	FOREACH (entry, mount->options) {
		for (const char *rest = *entry; *rest;) {
			const char *word = next_word(arena, &rest);

			if (*word && !add_option(arena, mount, word) && !strchr(word, '='))
				foreign = word;
		}
	}
	if (streq(mount->type, "bind"))
		mount->flags |= OCI_MOUNT_BIND;
	if (mount->maps.uids.count > 0 || mount->maps.gids.count > 0)
		mount->flags |= OCI_MOUNT_IDMAP;
	/* No file system would see it, so a misspelt "ro" would go unnoticed. */
	if (foreign && (mount->flags & OCI_MOUNT_BIND) &&
	    !text_has_word("z Z U acl noacl copy nocopy", " ", foreign))
		return fail(EINVAL, "options: \"%s\" is unknown for a bind mount", foreign);
	return 0;
}

static int finish_mount(struct arena *arena, void *value, const struct json *)
{
	struct oci_mount *mount = value;
	bool is_bind, is_new;

	if (!*mount->destination)
		return fail(EINVAL, "destination: is empty");
	mount->destination = path_clean(arena, mount->destination);
	if (!mount->type)
		mount->type = "";
	TRY(sort_options(arena, mount));
	is_bind = mount->flags & OCI_MOUNT_BIND;
	is_new = !(mount->flags & OCI_MOUNT_REMOUNT);
	if (is_new && is_bind && !is_set(mount->source))
		return fail(EINVAL, "source: is required for a bind mount");
	if (is_new && !is_bind && !*mount->type)
		return fail(EINVAL, "type: is required unless it is a bind mount");
	if ((mount->flags & OCI_MOUNT_COPY_UP) && (is_bind || !streq(mount->type, "tmpfs")))
		return fail(EINVAL, "options: tmpcopyup needs a tmpfs");
	if ((mount->flags & OCI_MOUNT_IDMAP) && !(is_bind && is_new))
		return fail(EINVAL, "only a bind mount can be idmapped");
	if ((mount->maps.uids.count > 0) != (mount->maps.gids.count > 0))
		return fail(EINVAL, "uidMappings and gidMappings go together");
	if (is_new && text_after(mount->destination, "/proc/") &&
	    !oci_may_mount_in_proc(mount->destination))
		return fail(EINVAL, "destination: %s cannot be mounted, as it is inside /proc",
		            mount->destination);
	return 0;
}

static const struct field mount_fields[] = {
	REQUIRED("destination", struct oci_mount, destination),
	OPTIONAL("type", struct oci_mount, type),
	OPTIONAL("source", struct oci_mount, source),
	OPTIONAL("options", struct oci_mount, options),
	OPTIONAL_AS("uidMappings", struct oci_mount, maps.uids, &oci_id_map_schema),
	OPTIONAL_AS("gidMappings", struct oci_mount, maps.gids, &oci_id_map_schema),
	{ nullptr },
};
const struct schema oci_mount_schema = OBJECT_OF(struct oci_mount, mount_fields, finish_mount);

struct oci_mount oci_mount_locked_bind(const char *source, const char *destination)
{
	return (struct oci_mount){
		.destination = destination,
		.type = "bind",
		.source = source,
		.flags = OCI_MOUNT_BIND,
		.attributes.set = MOUNT_ATTR_RDONLY | MOUNT_ATTR_NOSUID | MOUNT_ATTR_NODEV |
		                  MOUNT_ATTR_NOEXEC,
	};
}

void oci_mount_make_read_only(struct arena *arena, struct oci_mount *mount)
{
	*LIST_APPEND(arena, mount->options) = "ro";
	mount->attributes.set |= MOUNT_ATTR_RDONLY;
	mount->attributes.clear &= ~(uint64_t)MOUNT_ATTR_RDONLY;
	mount->recursive_attributes.clear &= ~(uint64_t)MOUNT_ATTR_RDONLY;
}
