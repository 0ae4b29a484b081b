/* From a bundle to a container that is described in full, but does not exist yet. */
#include "container/container.h"

#include <sched.h>
#include <sys/stat.h>

#include "base/error.h"
#include "container/notify.h"
#include "container/record.h"

static int resolve_directory(struct arena *arena, const char *path, const char **out)
{
	autofree char *resolved = realpath(path, nullptr);
	autofree char *printable = nullptr;
	struct stat info;

	if (!resolved || stat(resolved, &info) < 0)
		return fail_errno("%s", path);
	if (!S_ISDIR(info.st_mode))
		return fail(ENOTDIR, "%s: not a directory", path);
	/* It has to go into the state, which is JSON. */
	printable = text_printable(resolved);
	if (!streq(printable, resolved))
		return fail(EILSEQ, "%s: the path is not printable UTF-8", resolved);
	*out = arena_printf(arena, "%s", resolved);
	return 0;
}

const char *container_path_in_bundle(struct container *container, const char *path)
{
	return path[0] == '/'
	               ? path
	               : arena_printf(&container->arena, "%s/%s", container->record.bundle, path);
}

static int read_bundle(struct container *container, const struct create_options *options,
                       struct oci_config *config)
{
	struct arena *arena = &container->arena;
	struct record *record = &container->record;
	struct buffer text = options->config_text;
	const char *file;

	if (resolve_directory(arena, options->bundle, &record->bundle) < 0)
		return fail_within(-EINVAL, "bundle");
	file = options->config_path ? options->config_path
	                            : container_path_in_bundle(container, "config.json");
	if (!text.data)
		TRY(file_read(arena, AT_FDCWD, file, JSON_MAX_SIZE, &text));
	TRY(schema_parse(arena, &oci_config_schema, file, text, config));
	if (resolve_directory(arena, container_path_in_bundle(container, config->root.path),
	                      &record->rootfs) < 0)
		return fail_within(-EINVAL, "%s: root.path", file);
	if (geteuid() != 0 && !oci_has_namespace(&config->os, CLONE_NEWUSER))
		return fail(EPERM,
		            "%s: linux.namespaces: a rootless container needs a user namespace "
		            "(see `spec --rootless`)",
		            file);
	return 0;
}

int container_plan(struct container *container, const char *root, const char *id,
                   const struct create_options *options)
{
	struct oci_config *config = arena_alloc(&container->arena, 1, sizeof(*config));
	struct record *record = &container->record;

	TRY(record_name(container, root, id));
	TRY(read_bundle(container, options, config));
	container->config = config;
	FOREACH (entry, options->extra_env)
		*LIST_APPEND(&container->arena, config->process->env) = *entry;
	record->notify_socket = options->notify_socket;
	if (record->notify_socket)
		TRY(notify_plan(container, config));

	record->oci_version = config->version;
	record->created = arena_printf(&container->arena, "%s", text_timestamp().text);
	record->owner = geteuid();
	record->own_pid_namespace = config->os.new_namespaces & CLONE_NEWPID;
	record->own_keyring = !options->no_new_keyring;
	record->has_annotations = config->annotations.count > 0;
	record->start_reads_config = config->hooks[OCI_POSTSTART].count > 0 ||
	                             (config->os.seccomp && config->os.seccomp->notifies);
	record->delete_reads_config = config->hooks[OCI_POSTSTOP].count > 0;
	return 0;
}
