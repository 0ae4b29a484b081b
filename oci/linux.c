#include "oci/linux.h"

#include <linux/mempolicy.h>
#include <sched.h>
#include <sys/personality.h>
#include <sys/stat.h>

#include "base/beneath.h"
#include "base/error.h"
#include "oci/mount.h"

const struct name oci_namespace_names[] = {
	{ "cgroup", CLONE_NEWCGROUP }, { "ipc", CLONE_NEWIPC }, { "mount", CLONE_NEWNS },
	{ "network", CLONE_NEWNET },   { "pid", CLONE_NEWPID }, { "time", CLONE_NEWTIME },
	{ "user", CLONE_NEWUSER },     { "uts", CLONE_NEWUTS }, { nullptr },
};

const struct name oci_memory_policy_modes[] = {
	NAMED(MPOL_DEFAULT),
	NAMED(MPOL_PREFERRED),
	NAMED(MPOL_BIND),
	NAMED(MPOL_INTERLEAVE),
	NAMED(MPOL_LOCAL),
	{ "MPOL_PREFERRED_MANY", 5 },
	{ "MPOL_WEIGHTED_INTERLEAVE", 6 },
	{ nullptr },
};

const struct name oci_memory_policy_flags[] = {
	NAMED(MPOL_F_NUMA_BALANCING),
	NAMED(MPOL_F_RELATIVE_NODES),
	NAMED(MPOL_F_STATIC_NODES),
	{ nullptr },
};

static const struct name device_types[] = {
	{ "c", S_IFCHR }, { "u", S_IFCHR }, { "b", S_IFBLK }, { "p", S_IFIFO }, { nullptr },
};

static const struct name domains[] = { { "LINUX", PER_LINUX },
	                               { "LINUX32", PER_LINUX32 },
	                               { nullptr } };

static const struct field namespace_fields[] = {
	REQUIRED_AS("type", struct oci_namespace, type, NAME_IN(oci_namespace_names)),
	OPTIONAL("path", struct oci_namespace, path),
	{ nullptr },
};
static const struct schema namespace_entry =
	OBJECT_OF(struct oci_namespace, namespace_fields, nullptr);

static int finish_device(struct arena *arena, void *value, const struct json *)
{
	struct oci_device *device = value;

	if (device->path[0] != '/')
		return fail(EINVAL, "path: \"%s\" is not absolute", device->path);
	device->path = path_clean(arena, device->path);
	if (streq(device->path, "/"))
		return fail(EINVAL, "path: is the root directory");
	if (device->major >= 1U << 12 || device->minor >= 1U << 20)
		return fail(EINVAL, "%u:%u is not a device number", device->major, device->minor);
	/* Engines copy st_mode, type and all. */
	device->mode.value = device->mode.set ? device->mode.value & 0777 : 0666;
	return 0;
}

static const struct field device_fields[] = {
	REQUIRED("path", struct oci_device, path),
	REQUIRED_AS("type", struct oci_device, type, NAME_IN(device_types)),
	OPTIONAL("major", struct oci_device, major),
	OPTIONAL("minor", struct oci_device, minor),
	OPTIONAL("fileMode", struct oci_device, mode),
	OPTIONAL("uid", struct oci_device, uid),
	OPTIONAL("gid", struct oci_device, gid),
	{ nullptr },
};
static const struct schema device = OBJECT_OF(struct oci_device, device_fields, finish_device);

static const struct field net_device_fields[] = { { "name", 0, &schema_string }, { nullptr } };
static const struct schema net_device = OBJECT_OF(const char *, net_device_fields, nullptr);

static const struct field offset_fields[] = {
	OPTIONAL("secs", struct oci_time_offset, seconds),
	OPTIONAL("nanosecs", struct oci_time_offset, nanoseconds),
	{ nullptr },
};
static const struct schema offset = OBJECT_OF(struct oci_time_offset, offset_fields, nullptr);

static const struct field offsets_fields[] = {
	OPTIONAL_AS("monotonic", struct oci_time_offsets, monotonic, &offset),
	OPTIONAL_AS("boottime", struct oci_time_offsets, boottime, &offset),
	{ nullptr },
};
static const struct schema offsets = OBJECT_OF(struct oci_time_offsets, offsets_fields, nullptr);

static int finish_rdt(struct arena *, void *value, const struct json *)
{
	const char *id = ((const struct oci_intel_rdt *)value)->clos_id;

	if (id && !streq(id, "/") && (strpbrk(id, "/\n") || streq(id, ".") || streq(id, "..")))
		return fail(EINVAL, "closID: \"%s\" is not a directory name", id);
	return 0;
}

static const struct field rdt_fields[] = {
	OPTIONAL("closID", struct oci_intel_rdt, clos_id),
	OPTIONAL("l3CacheSchema", struct oci_intel_rdt, l3_cache_schema),
	OPTIONAL("memBwSchema", struct oci_intel_rdt, memory_bandwidth_schema),
	OPTIONAL("schemata", struct oci_intel_rdt, schemata),
	OPTIONAL("enableMonitoring", struct oci_intel_rdt, enable_monitoring),
	{ nullptr },
};
static const struct schema rdt = OBJECT_OF(struct oci_intel_rdt, rdt_fields, finish_rdt);

static int finish_policy(struct arena *, void *value, const struct json *)
{
	struct oci_memory_policy *policy = value;

	if (policy->nodes &&
	    parse_bit_list(policy->nodes, policy->node_mask, OCI_MAX_NUMA_NODES) < 0)
		return fail_within(-EINVAL, "nodes");
	return 0;
}

static const struct field policy_fields[] = {
	REQUIRED_AS("mode", struct oci_memory_policy, mode, NAME_IN(oci_memory_policy_modes)),
	OPTIONAL_AS("flags", struct oci_memory_policy, flags, NAMES_IN(oci_memory_policy_flags)),
	OPTIONAL("nodes", struct oci_memory_policy, nodes),
	{ nullptr },
};
static const struct schema memory_policy =
	OBJECT_OF(struct oci_memory_policy, policy_fields, finish_policy);

static const struct field personality_fields[] = {
	REQUIRED_AS("domain", struct oci_personality, domain, NAME_IN(domains)),
	OPTIONAL("flags", struct oci_personality, flags),
	{ nullptr },
};
static const struct schema execution_domain =
	OBJECT_OF(struct oci_personality, personality_fields, nullptr);

static int finish_namespaces(struct oci_linux *spec)
{
	FOREACH (entry, spec->namespaces) {
		const unsigned type = (unsigned)entry->type;

		if (oci_has_namespace(spec, type))
			return fail(EINVAL, "namespaces: %s appears twice",
			            name_of(oci_namespace_names, type));
		if (!is_set(entry->path))
			entry->path = nullptr;
		else if (entry->path[0] != '/')
			return fail(EINVAL, "namespaces: path \"%s\" is not absolute", entry->path);
		*(entry->path ? &spec->joined_namespaces : &spec->new_namespaces) |= type;
	}
	if ((spec->maps.uids.count > 0 || spec->maps.gids.count > 0) &&
	    !oci_has_namespace(spec, CLONE_NEWUSER))
		return fail(EINVAL, "uidMappings and gidMappings need a user namespace");
	if ((spec->new_namespaces & CLONE_NEWUSER) &&
	    !(spec->maps.uids.count && spec->maps.gids.count))
		return fail(EINVAL, "a new user namespace needs uidMappings and gidMappings");
	if (spec->time_offsets && !(spec->new_namespaces & CLONE_NEWTIME))
		return fail(EINVAL, "timeOffsets: needs a new time namespace");
	if (spec->net_devices.count > 0 && !oci_has_namespace(spec, CLONE_NEWNET))
		return fail(EINVAL, "netDevices: needs a network namespace");
	return 0;
}

unsigned oci_sysctl_namespace(const char *path)
{
	static const char ipc_keys[] =
		"msgmax msgmnb msgmni sem shmall shmmax shmmni shm_rmid_forced";
	const char *kernel_key = text_after(path, "sys/kernel/");

	if (text_after(path, "sys/net/"))
		return CLONE_NEWNET;
	if (text_after(path, "sys/user/"))
		return CLONE_NEWUSER;
	if (text_after(path, "sys/fs/mqueue/") ||
	    (kernel_key && text_has_word(ipc_keys, " ", kernel_key)))
		return CLONE_NEWIPC;
	return kernel_key && streq(kernel_key, "domainname") ? CLONE_NEWUTS : 0;
}

/* As in sysctl(8): when the first separator is a dot, dots and slashes change places. */
static int finish_sysctl(struct arena *arena, const struct oci_linux *spec, struct pair *entry)
{
	char *path = arena_printf(arena, "/sys/%s", entry->key);
	unsigned type;

	if (entry->key[strcspn(entry->key, "./")] == '.')
		for (char *c = path + strlen("/sys/"); (c = strpbrk(c, "./")); c++)
			*c = *c == '.' ? '/' : '.';
	if (!streq(path, path_clean(arena, path)))
		return fail(EINVAL, "sysctl: \"%s\" is not a valid key", entry->key);
	type = oci_sysctl_namespace(path + 1);
	if (type == 0)
		return fail(EINVAL, "sysctl: %s is not one that a container may set", entry->key);
	if (!oci_has_namespace(spec, type))
		return fail(EINVAL, "sysctl: %s needs a %s namespace", entry->key,
		            name_of(oci_namespace_names, type));
	entry->key = path + 1;
	return 0;
}

static int clean_paths(struct arena *arena, string_list paths, const char *field)
{
	FOREACH (path, paths) {
		if (**path != '/')
			return fail(EINVAL, "%s: \"%s\" is not an absolute path", field, *path);
		*path = path_clean(arena, *path);
	}
	return 0;
}

static int finish_linux(struct arena *arena, void *value, const struct json *)
{
	struct oci_linux *spec = value;

	TRY(finish_namespaces(spec));
	FOREACH (entry, spec->sysctl)
		TRY(finish_sysctl(arena, spec, entry));
	if (spec->cgroups_path &&
	    (text_has_word(spec->cgroups_path, "/", "..") || strchr(spec->cgroups_path, '\n')))
		return fail(EINVAL, "cgroupsPath: \"%s\" holds \"..\" or a line break",
		            spec->cgroups_path);
	if (is_set(spec->rootfs_propagation_name)) {
		const struct name *known =
			name_find(oci_propagation_names, spec->rootfs_propagation_name);

		if (!known)
			return fail(EINVAL, "rootfsPropagation: unknown value \"%s\"",
			            spec->rootfs_propagation_name);
		spec->rootfs_propagation = (unsigned long)known->value;
	}
	if (spec->personality && spec->personality->flags.count > 0)
		return fail(EINVAL, "personality.flags: the specification defines none");
	TRY(clean_paths(arena, spec->masked_paths, "maskedPaths"));
	return clean_paths(arena, spec->readonly_paths, "readonlyPaths");
}

#define LINUX struct oci_linux
static const struct field linux_fields[] = {
	OPTIONAL_AS("namespaces", LINUX, namespaces, LIST_OF(&namespace_entry)),
	OPTIONAL_AS("uidMappings", LINUX, maps.uids, &oci_id_map_schema),
	OPTIONAL_AS("gidMappings", LINUX, maps.gids, &oci_id_map_schema),
	OPTIONAL_AS("timeOffsets", LINUX, time_offsets, POINTER_TO(&offsets)),
	OPTIONAL("sysctl", LINUX, sysctl),
	OPTIONAL("cgroupsPath", LINUX, cgroups_path),
	OPTIONAL_AS("resources", LINUX, resources, &oci_resources_schema),
	OPTIONAL_AS("intelRdt", LINUX, intel_rdt, POINTER_TO(&rdt)),
	OPTIONAL_AS("devices", LINUX, devices, LIST_OF(&device)),
	OPTIONAL_AS("netDevices", LINUX, net_devices, MAP_OF(&net_device)),
	OPTIONAL("rootfsPropagation", LINUX, rootfs_propagation_name),
	OPTIONAL("mountLabel", LINUX, mount_label),
	OPTIONAL("maskedPaths", LINUX, masked_paths),
	OPTIONAL("readonlyPaths", LINUX, readonly_paths),
	OPTIONAL_AS("seccomp", LINUX, seccomp, POINTER_TO(&oci_seccomp_schema)),
	OPTIONAL_AS("memoryPolicy", LINUX, memory_policy, POINTER_TO(&memory_policy)),
	OPTIONAL_AS("personality", LINUX, personality, POINTER_TO(&execution_domain)),
	{ nullptr },
};
const struct schema oci_linux_schema = OBJECT_OF(LINUX, linux_fields, finish_linux);
