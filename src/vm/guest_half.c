/* The config that the guest applies: the same container, with shares in place of host paths. */
#include "vm/halves.h"

#include <sched.h>
#include <strings.h>
#include <sys/statvfs.h>

#include "guest/protocol.h"

static struct oci_process without_host_settings(const struct oci_process *process)
{
	struct oci_process guest = *process;

	guest.apparmor_profile = guest.selinux_label = nullptr;
	guest.exec_cpu_affinity = (struct oci_cpu_affinity){};
	return guest;
}

struct buffer halves_guest_process(struct arena *arena, const struct oci_process *process)
{
	const struct oci_process guest = without_host_settings(process);

	return schema_print(arena, &oci_process_schema, &guest);
}

/* The member that the config's parser took, which ignores case and null. */
static const struct json *member(const struct json *object, const char *key)
{
	if (object)
		JSON_FOREACH (child, object)
			if (strcasecmp(child->key, key) == 0 && child->type != JSON_NULL)
				return child;
	return nullptr;
}

static void copy_members(struct arena *arena, struct json_writer *out, const struct json *object,
                         const char *keys)
{
	for (char *rest = arena_printf(arena, "%s", keys), *key; (key = strsep(&rest, " "));)
		if (member(object, key))
			json_put_tree(out, key, member(object, key));
}

/*
 * Serving a file only reads it, so most of these bite only in the guest. They are read off the
 * host's mount, which may have some from its source.
 */
static void put_share_options(struct json_writer *out, const struct oci_mount *mount,
                              const struct share *share)
{
	enum {
		NO_SYMLINKS = 0x2000 /* ST_NOSYMFOLLOW, which older headers lack */
	};
	static const struct name restrictions[] = {
		{ "ro", ST_RDONLY },     { "nosuid", ST_NOSUID },        { "nodev", ST_NODEV },
		{ "noexec", ST_NOEXEC }, { "nosymfollow", NO_SYMLINKS }, { nullptr },
	};

	json_put_string(out, nullptr, "rbind");
	for (const struct name *each = restrictions; each->name; each++)
		if ((share->flags & (unsigned long)each->value) ||
		    (mount->attributes.set & oci_mount_attribute(each->name)))
			json_put_string(out, nullptr, each->name);
}

static void put_mounts(struct arena *arena, struct json_writer *out,
                       const struct oci_config *config, const struct shares *shares)
{
	json_open_array(out, "mounts");
	FOREACH (mount, config->mounts) {
		const struct share *share = &shares->volumes[mount - config->mounts.items];

		if (share_is_masked(config, mount))
			continue;
		if (!share_is_needed(mount)) {
			schema_encode(out, nullptr, &oci_mount_schema, mount);
			continue;
		}
		json_open_object(out, nullptr);
		json_put_string(out, "destination", mount->destination);
		json_put_string(out, "source",
		                arena_printf(arena, GUEST_SHARES "/%s", share->name));
		json_open_array(out, "options");
		put_share_options(out, mount, share);
		json_close(out);
		json_close(out);
	}
	json_close(out);
}

static void put_namespaces(struct arena *arena, struct json_writer *out, const struct oci_linux *os,
                           const struct pod *pod)
{
	/* It always sees its own cgroup as the root, whichever version the host has. */
	const unsigned always = CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWIPC | CLONE_NEWUTS |
	                        CLONE_NEWCGROUP | CLONE_NEWNET;

	json_open_array(out, "namespaces");
	for (const struct name *type = oci_namespace_names; type->name; type++) {
		/* A user namespace maps the owners of files, and so is the VMM's business. */
		if (!((always | os->new_namespaces) & type->value) || type->value == CLONE_NEWUSER)
			continue;
		json_open_object(out, nullptr);
		json_put_string(out, "type", type->name);
		if (type->value == CLONE_NEWNET) /* the machine's own, which has the interface */
			json_put_string(out, "path", "/proc/1/ns/net");
		else if (pod->shared_namespaces & type->value)
			json_put_string(out, "path",
			                arena_printf(arena, GUEST_SANDBOX "/ns/%s", type->name));
		json_close(out);
	}
	json_close(out);
}

static void put_linux(struct arena *arena, struct json_writer *out, const struct oci_config *config,
                      const struct pod *pod)
{
	const struct oci_resources resources =
		halves_guest_resources(arena, &config->os.resources, pod->role != POD_NONE);
	const struct json *source = member(config->source, "linux");

	json_open_object(out, "linux");
	put_namespaces(arena, out, &config->os, pod);
	schema_encode(out, "resources", &oci_resources_schema, &resources);
	copy_members(arena, out, source,
	             "sysctl timeOffsets maskedPaths readonlyPaths personality memoryPolicy");
	/* The rules come compiled. */
	if (config->os.seccomp) {
		json_open_object(out, "seccomp");
		copy_members(arena, out, config->os.seccomp->source, "defaultAction flags");
		json_close(out);
	}
	json_close(out);
}

struct buffer halves_guest_config(struct arena *arena, const struct oci_config *config,
                                  const struct shares *shares, const struct pod *pod)
{
	struct oci_process process = without_host_settings(config->process);
	autojson struct json_writer *out = json_writer_new(JSON_COMPACT);
	char hostname[HOST_NAME_MAX + 1] = "";

	process.oom_score_adj.set = true; /* or it would have the init's */
	gethostname(hostname, sizeof(hostname));
	json_put_string(out, "ociVersion", config->version);
	json_open_object(out, "root");
	json_put_string(out, "path", arena_printf(arena, GUEST_SHARES "/%s", shares->root.name));
	json_put_bool(out, "readonly", config->root.readonly);
	json_close(out);
	schema_encode(out, "process", &oci_process_schema, &process);
	if (!(pod->shared_namespaces & CLONE_NEWUTS))
		json_put_string(out, "hostname",
		                is_set(config->hostname) ? config->hostname : hostname);
	copy_members(arena, out, config->source, "domainname annotations");
	put_mounts(arena, out, config, shares);
	json_open_object(out, "hooks");
	copy_members(arena, out, member(config->source, "hooks"), "startContainer");
	json_close(out);
	put_linux(arena, out, config, pod);
	return json_writer_copy(arena, out);
}
