#include "oci/config.h"

#include <sched.h>

#include "base/error.h"

static int finish_hook(struct arena *, void *value, const struct json *)
{
	const struct oci_hook *hook = value;

	if (hook->path[0] != '/')
		return fail(EINVAL, "path: \"%s\" is not absolute", hook->path);
	if (hook->timeout.set && (hook->timeout.value < 1 || hook->timeout.value > INT32_MAX))
		return fail(EINVAL, "timeout: must be from 1 to %d", INT32_MAX);
	return 0;
}

static const struct field hook_fields[] = {
	REQUIRED("path", struct oci_hook, path),
	OPTIONAL("args", struct oci_hook, args),
	OPTIONAL("env", struct oci_hook, env),
	OPTIONAL("timeout", struct oci_hook, timeout),
	{ nullptr },
};
static const struct schema hook = OBJECT_OF(struct oci_hook, hook_fields, finish_hook);
static const struct schema hook_list = { SCHEMA_LIST, .element = &hook };

#define HOOKS(kind, name) [kind] = { name, (kind) * sizeof(oci_hook_list), &hook_list }
static const struct field hooks_fields[OCI_HOOK_KINDS + 1] = {
	HOOKS(OCI_PRESTART, "prestart"),
	HOOKS(OCI_CREATE_RUNTIME, "createRuntime"),
	HOOKS(OCI_CREATE_CONTAINER, "createContainer"),
	HOOKS(OCI_START_CONTAINER, "startContainer"),
	HOOKS(OCI_POSTSTART, "poststart"),
	HOOKS(OCI_POSTSTOP, "poststop"),
};
static const struct schema hooks = OBJECT_OF(oci_hook_list[OCI_HOOK_KINDS], hooks_fields, nullptr);

const char *oci_hook_name(enum oci_hook_kind kind)
{
	return hooks_fields[kind].name;
}

const char *oci_annotation(const struct oci_config *config, const char *key)
{
	FOREACH (annotation, config->annotations)
		if (streq(annotation->key, key))
			return annotation->value;
	return nullptr;
}

static const struct field root_fields[] = {
	REQUIRED("path", struct oci_root, path),
	OPTIONAL("readonly", struct oci_root, readonly),
	{ nullptr },
};
static const struct schema root = OBJECT_OF(struct oci_root, root_fields, nullptr);

void oci_resources_upgrade(struct oci_resources *resources, const char *version)
{
	if (resources->pids.limit.value == 0 && strverscmp(version, "1.3") < 0)
		resources->pids.limit.set = false;
}

static int check_user_is_mapped(const struct oci_config *config)
{
	const struct oci_id_maps *maps = &config->os.maps;
	const struct oci_user *user = &config->process->user;

	if (!(config->os.new_namespaces & CLONE_NEWUSER))
		return 0;
	if (!oci_id_to_host(maps->uids, user->uid, nullptr))
		return fail(EINVAL, "process.user.uid: %u is not in linux.uidMappings", user->uid);
	if (!oci_id_to_host(maps->gids, user->gid, nullptr))
		return fail(EINVAL, "process.user.gid: %u is not in linux.gidMappings", user->gid);
	return 0;
}

static int finish_config(struct arena *, void *value, const struct json *source)
{
	struct oci_config *config = value;

	config->source = source;
	if (!text_after(config->version, "1."))
		return fail(EINVAL, "ociVersion: \"%s\" is not supported, only 1.x",
		            config->version);
	if (!*config->root.path)
		return fail(EINVAL, "root.path: is empty");
	if ((is_set(config->hostname) || is_set(config->domainname)) &&
	    !oci_has_namespace(&config->os, CLONE_NEWUTS))
		return fail(EINVAL, "%s: needs a uts namespace",
		            is_set(config->hostname) ? "hostname" : "domainname");
	FOREACH (mount, config->mounts)
		if ((mount->flags & OCI_MOUNT_IDMAP) && mount->maps.uids.count == 0 &&
		    !oci_has_namespace(&config->os, CLONE_NEWUSER))
			return fail(EINVAL, "mounts[%td]: idmap needs mappings or a user namespace",
			            mount - config->mounts.items);
	FOREACH (annotation, config->annotations)
		if (!*annotation->key)
			return fail(EINVAL, "annotations: a key is empty");
	oci_resources_upgrade(&config->os.resources, config->version);
	return check_user_is_mapped(config);
}

#define CONFIG struct oci_config
static const struct field config_fields[] = {
	REQUIRED("ociVersion", CONFIG, version),
	REQUIRED_AS("root", CONFIG, root, &root),
	REQUIRED_AS("process", CONFIG, process, POINTER_TO(&oci_process_schema)),
	OPTIONAL("hostname", CONFIG, hostname),
	OPTIONAL("domainname", CONFIG, domainname),
	OPTIONAL_AS("mounts", CONFIG, mounts, LIST_OF(&oci_mount_schema)),
	OPTIONAL_AS("hooks", CONFIG, hooks, &hooks),
	OPTIONAL("annotations", CONFIG, annotations),
	OPTIONAL_AS("linux", CONFIG, os, &oci_linux_schema),
	OPTIONAL_AS("vm", CONFIG, vm, POINTER_TO(&oci_vm_schema)),
	{ nullptr },
};
const struct schema oci_config_schema = OBJECT_OF(CONFIG, config_fields, finish_config);
