#include "container/record.h"

#include <limits.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/procfs.h"

#define STATE_FILE "state.json"
#define CONFIG_FILE "config.json"
#define ANNOTATIONS_FILE "annotations.json"

enum {
	FORMAT = 1,
	MAX_RACES = 8,
	MAX_TREE_DEPTH = 64
};

static const struct field hierarchy_fields[] = {
	REQUIRED("controllers", struct hierarchy, controllers),
	REQUIRED("mount", struct hierarchy, mount),
	REQUIRED("path", struct hierarchy, path),
	{ nullptr },
};
static const struct schema hierarchy_schema =
	OBJECT_OF(struct hierarchy, hierarchy_fields, nullptr);

static const struct field sibling_fields[] = {
	REQUIRED("name", struct sibling, name),
	REQUIRED("pid", struct sibling, process.pid),
	REQUIRED("startTime", struct sibling, process.start_time),
	REQUIRED("pidfdInode", struct sibling, process.pidfd_inode),
	REQUIRED_AS("cgroups", struct sibling, cgroup.hierarchies, LIST_OF(&hierarchy_schema)),
	OPTIONAL("systemdUnit", struct sibling, cgroup.unit),
	REQUIRED("systemdUser", struct sibling, cgroup.user_unit),
	REQUIRED("graceMs", struct sibling, grace_ms),
	{ nullptr },
};
static const struct schema sibling_schema = OBJECT_OF(struct sibling, sibling_fields, nullptr);

static const struct field record_fields[] = {
	REQUIRED("format", struct record, format),
	REQUIRED("ociVersion", struct record, oci_version),
	REQUIRED("bundle", struct record, bundle),
	REQUIRED("rootfs", struct record, rootfs),
	REQUIRED("created", struct record, created),
	REQUIRED("owner", struct record, owner),
	REQUIRED("pid", struct record, pid),
	REQUIRED("startTime", struct record, start_time),
	REQUIRED("pidfdInode", struct record, pidfd_inode),
	REQUIRED_AS("cgroups", struct record, cgroup.hierarchies, LIST_OF(&hierarchy_schema)),
	OPTIONAL("systemdUnit", struct record, cgroup.unit),
	REQUIRED("systemdUser", struct record, cgroup.user_unit),
	REQUIRED("resctrlGroups", struct record, resctrl_groups),
	OPTIONAL("notifySocket", struct record, notify_socket),
	OPTIONAL("holdsKvm", struct record, cgroup.holds_kvm),
	OPTIONAL("vmMemory", struct record, vm_memory),
	OPTIONAL("vmCpus", struct record, vm_cpus),
	OPTIONAL("vmInPod", struct record, vm_in_pod),
	OPTIONAL("vmIsClone", struct record, vm_is_clone),
	OPTIONAL_AS("siblings", struct record, siblings, LIST_OF(&sibling_schema)),
	OPTIONAL("hasPolicy", struct record, has_policy),
	OPTIONAL("outerNetwork", struct record, outer_network),
	OPTIONAL("innerNetwork", struct record, inner_network),
	REQUIRED("ownPidNamespace", struct record, own_pid_namespace),
	REQUIRED("ownKeyring", struct record, own_keyring),
	OPTIONAL("hasAnnotations", struct record, has_annotations),
	REQUIRED("startReadsConfig", struct record, start_reads_config),
	REQUIRED("deleteReadsConfig", struct record, delete_reads_config),
	{ nullptr },
};
static const struct schema record_schema = OBJECT_OF(struct record, record_fields, nullptr);

bool container_id_is_valid(const char *id)
{
	static const char allowed[] =
		"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_+-.";

	return *id && !id[strspn(id, allowed)] && !streq(id, ".") && !streq(id, "..") &&
	       strlen(id) <= NAME_MAX;
}

int record_name(struct container *container, const char *root, const char *id)
{
	if (!container_id_is_valid(id))
		return fail(EINVAL,
		            "invalid container id \"%s\": use up to %d letters, digits and "
		            "\"_+-.\"",
		            id, NAME_MAX);
	container->id = arena_printf(&container->arena, "%s", id);
	container->directory = arena_printf(&container->arena, "%s/%s", root, id);
	return 0;
}

static int missing(const struct container *container)
{
	return fail(ENOENT, "%s: container does not exist", container->id);
}

char *record_root_path(const struct container *container)
{
	return xasprintf("%.*s", (int)(strlen(container->directory) - strlen(container->id)),
	                 container->directory);
}

static int open_root(struct container *container)
{
	autofree char *root = record_root_path(container);

	container->root = open(root, O_PATH | O_DIRECTORY | O_CLOEXEC);
	return container->root < 0 ? fail_errno("open the state root %s", root) : 0;
}

/* Leaves the record unread. Fails with -ENOENT if the directory is missing. */
static int open_directory(struct container *container)
{
	const int result = container->root < 0 ? open_root(container) : 0;

	if (result < 0)
		return result == -ENOENT ? missing(container) : result;
	fd_close(&container->dir);
	container->dir = openat(container->root, container->id,
	                        O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	if (container->dir < 0)
		return errno == ENOENT ? missing(container)
		                       : fail_errno("open %s", container->directory);
	return 0;
}

int record_lock(const struct container *container)
{
	struct stat info;

	if (TEMP_FAILURE_RETRY(flock(container->dir, LOCK_EX)) < 0 ||
	    fstat(container->dir, &info) < 0)
		return fail_errno("lock %s", container->directory);
	return info.st_nlink == 0 ? missing(container) : 0;
}

void record_unlock(const struct container *container)
{
	flock(container->dir, LOCK_UN);
}

bool record_is_locked(const struct container *container)
{
	autoclose int other = openat(container->dir, ".", O_RDONLY | O_CLOEXEC);

	return other >= 0 && flock(other, LOCK_SH | LOCK_NB) < 0;
}

static int check_free(const struct container *container)
{
	if (faccessat(container->dir, STATE_FILE, F_OK, 0) == 0)
		return fail(EEXIST, "%s: container already exists", container->id);
	return 0;
}

int record_claim(struct container *container)
{
	int result = open_root(container);

	if (result == -ENOENT) {
		autofree char *root = record_root_path(container);

		TRY(dir_make_all(root, 0700));
		result = open_root(container);
	}
	TRY(result);
	/* The lock decides between two creates. A delete may take the directory away first. */
	for (int attempt = 0; attempt < MAX_RACES; attempt++) {
		if (mkdirat(container->root, container->id, 0711) < 0 && errno != EEXIST)
			return fail_errno("create %s", container->directory);
		if ((result = open_directory(container)) == 0 &&
		    (result = check_free(container)) == 0 && (result = record_lock(container)) == 0)
			return check_free(container);
		if (result != -ENOENT)
			break;
	}
	return result;
}

static void close_cgroups(struct record *record)
{
	cgroup_close(&record->cgroup);
	FOREACH (sibling, record->siblings)
		cgroup_close(&sibling->cgroup);
}

int record_load(struct container *container)
{
	struct record record = {};
	const struct json *tree, *format;
	struct buffer text;
	int result = file_read(&container->arena, container->dir, STATE_FILE, JSON_MAX_SIZE, &text);

	if (result == -ENOENT)
		return missing(container);
	if (result == 0)
		result = json_parse(&container->arena, text, &tree);
	if (result == 0 && (format = json_get(tree, "format")) && format->type == JSON_NUMBER &&
	    !streq(format->text, "1"))
		result = fail(EPROTO, "format %s is newer than this agentbox, which reads %d",
		              format->text, FORMAT);
	if (result == 0)
		result = schema_decode(&container->arena, &record_schema, tree, &record);
	if (result < 0)
		return fail_within(result, "%s/" STATE_FILE, container->directory);
	close_cgroups(&container->record);
	container->record = record;
	return 0;
}

static int publish(const struct container *container, const char *name, const char *text,
                   size_t size)
{
	const int result = file_publish(container->dir, name, 0600, text, size);

	return result < 0 ? fail_within(result, "%s", container->directory) : 0;
}

int record_save(const struct container *container)
{
	autojson struct json_writer *out = json_writer_new(JSON_COMPACT);
	struct record record = container->record;
	const char *text;

	record.format = FORMAT;
	schema_encode_members(out, &record_schema, &record);
	text = json_writer_finish(out);
	return publish(container, STATE_FILE, text, strlen(text));
}

int record_save_config(const struct container *container)
{
	const struct oci_config *config = container->config;
	autojson struct json_writer *out = nullptr;
	const char *text;

	TRY(publish(container, CONFIG_FILE, config->source->text, config->source->length));
	if (config->annotations.count == 0)
		return 0;
	out = json_writer_new(JSON_COMPACT);
	FOREACH (annotation, config->annotations)
		json_put_string(out, annotation->key, annotation->value);
	text = json_writer_finish(out);
	return publish(container, ANNOTATIONS_FILE, text, strlen(text));
}

int record_load_annotations(struct container *container, pair_list *out)
{
	struct buffer text;
	int result;

	*out = (pair_list){};
	if (!container->record.has_annotations)
		return 0;
	result = file_read(&container->arena, container->dir, ANNOTATIONS_FILE, SIZE_MAX, &text);
	if (result == -ENOENT) /* create has not come that far */
		return 0;
	if (result == 0)
		result =
			schema_parse(&container->arena, &schema_pairs, ANNOTATIONS_FILE, text, out);
	return result < 0 ? fail_within(result, "%s", container->directory) : 0;
}

int container_load_config(struct container *container)
{
	struct oci_config *config;
	struct buffer text;
	int result;

	if (container->config)
		return 0;
	config = arena_alloc(&container->arena, 1, sizeof(*config));
	result = file_read(&container->arena, container->dir, CONFIG_FILE, JSON_MAX_SIZE, &text);
	if (result == 0)
		result = schema_parse(&container->arena, &oci_config_schema, CONFIG_FILE, text,
		                      config);
	if (result < 0)
		return fail_within(result, "%s", container->directory);
	container->config = config;
	return 0;
}

static void empty_directory(int parent, const char *name, int depth)
{
	autoclosedir DIR *stream = dir_open(parent, name);
	const struct dirent *entry;

	while (stream && (entry = dir_next(stream))) {
		if (unlinkat(dirfd(stream), entry->d_name, 0) == 0 || depth == MAX_TREE_DEPTH)
			continue;
		empty_directory(dirfd(stream), entry->d_name, depth + 1);
		unlinkat(dirfd(stream), entry->d_name, AT_REMOVEDIR);
	}
}

int record_absolute_path(struct container *container, const char *name, const char **out)
{
	const bool is_relative = container->directory[0] != '/';
	autofree char *cwd = is_relative ? getcwd(nullptr, 0) : nullptr;

	if (is_relative && !cwd)
		return fail_errno("find the working directory");
	*out = arena_printf(&container->arena, "%s%s%s/%s", cwd ? cwd : "", cwd ? "/" : "",
	                    container->directory, name);
	return 0;
}

int record_make_shared_directory(const struct container *container, const char *name)
{
	if ((mkdirat(container->dir, name, 0755) < 0 && errno != EEXIST) ||
	    fchmodat(container->dir, name, 0755, 0) < 0)
		return fail_errno("create %s/%s", container->directory, name);
	return 0;
}

const char *record_start_socket(struct container *container)
{
	return arena_printf(&container->arena, "%s/" START_SOCKET, container->directory);
}

int record_remove(const struct container *container)
{
	record_unlink_networks(container);
	/* First, so that an interrupted removal leaves no record without its config. */
	unlinkat(container->dir, STATE_FILE, 0);
	unlinkat(container->dir, CONFIG_FILE, 0);
	unlinkat(container->dir, ANNOTATIONS_FILE, 0);
	if (unlinkat(container->root, container->id, AT_REMOVEDIR) == 0)
		return 0;
	empty_directory(container->dir, ".", 0);
	if (unlinkat(container->root, container->id, AT_REMOVEDIR) < 0)
		return fail_errno("remove %s", container->directory);
	return 0;
}

int container_open(struct container *container, const char *root, const char *id)
{
	TRY(record_name(container, root, id));
	TRY(open_directory(container));
	return record_load(container);
}

int container_proc(struct container *container)
{
	if (container->proc < 0)
		container->proc = procfs_open();
	return container->proc;
}

void container_close(struct container *container)
{
	close_cgroups(&container->record);
	fd_close(&container->root);
	fd_close(&container->dir);
	fd_close(&container->proc);
	fd_close(&container->pidfd);
	fd_close(&container->channel);
	arena_free(&container->arena);
}
