#include "setup/registration.h"

#include <stdio.h>
#include <sys/stat.h>

#include "base/beneath.h"
#include "base/error.h"
#include "base/json_writer.h"
#include "policy/policy.h"

#define PROGRAM BINDIR "/agentbox"
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyz0123456789-"

enum {
	MAX_FILE_SIZE = 1 << 20,
	MAX_NAME = 63 /* Kubernetes wants a handler's name to be a DNS label */
};

const struct engine *const engines[] = { &engine_docker, &engine_podman, &engine_containerd,
	                                 nullptr };

/* Docker's daemon is usually root's, whoever its client is, so that one needs evidence. */
static bool runs_as_user(struct arena *arena, const struct engine *engine)
{
	const char *run = getenv("XDG_RUNTIME_DIR");

	if (geteuid() == 0 || !engine->user_file)
		return false;
	return !engine->reload ||
	       (is_set(run) &&
	        access(arena_printf(arena, "%s/%s.pid", run, engine->name), F_OK) == 0);
}

const char *engine_file(struct arena *arena, const struct engine *engine)
{
	const char *config = getenv("XDG_CONFIG_HOME"), *home = getenv("HOME");

	if (!runs_as_user(arena, engine) || (!is_set(config) && !is_set(home)))
		return engine->system_file;
	return is_set(config) ? arena_printf(arena, "%s/%s", config, engine->user_file)
	                      : arena_printf(arena, "%s/.config/%s", home, engine->user_file);
}

static int is_policy_file(const struct dirent *entry)
{
	const char *suffix = strrchr(entry->d_name, '.');

	return entry->d_name[0] != '.' && suffix && streq(suffix, ".json");
}

int policy_files(struct arena *arena, string_list *out)
{
	autofree struct dirent **entries = nullptr;
	const int count = scandir(PKGCONFDIR, &entries, is_policy_file, alphasort);

	*out = (string_list){};
	if (count < 0 && errno != ENOENT)
		return fail_errno("list the policies in " PKGCONFDIR);
	for (int i = 0; i < count; i++) {
		*LIST_APPEND(arena, *out) =
			arena_printf(arena, PKGCONFDIR "/%s", entries[i]->d_name);
		free(entries[i]);
	}
	return 0;
}

static int name_policy(struct arena *arena, const char *policy, const char **out)
{
	const char *file = strrchr(policy, '/') + 1;
	const char *name =
		arena_printf(arena, "agentbox-%.*s", (int)(strlen(file) - strlen(".json")), file);
	const size_t length = strlen(name);

	if (strspn(name, NAME_CHARACTERS) < length || name[length - 1] == '-' || length > MAX_NAME)
		return fail(EINVAL,
		            "%s: rename it: a runtime's name has at most %d lower-case letters, "
		            "digits and inner hyphens",
		            policy, MAX_NAME);
	if (streq(name, "agentbox-vm"))
		return fail(EINVAL, "%s: rename it: agentbox-vm means a microVM with no policy",
		            policy);
	*out = name;
	return 0;
}

/* A policy's link lies beside the engine's file, where whoever may edit that can make it. */
static int list_runtimes(struct arena *arena, const char *file, runtime_list *out)
{
	string_list policies;

	*LIST_APPEND(arena, *out) = (struct runtime){ "agentbox", PROGRAM };
	*LIST_APPEND(arena, *out) = (struct runtime){ "agentbox-vm", PROGRAM "-vm" };
	TRY(policy_files(arena, &policies));
	FOREACH (policy, policies) {
		struct runtime runtime = { .policy = *policy };

		TRY(name_policy(arena, *policy, &runtime.name));
		runtime.path = arena_printf(arena, "%s/" LINK_DIRECTORY "/%s",
		                            path_parent(arena, file), runtime.name);
		*LIST_APPEND(arena, *out) = runtime;
	}
	return 0;
}

static int check_runtimes(struct arena *arena, runtime_list runtimes)
{
	FOREACH (runtime, runtimes) {
		if (runtime->policy)
			TRY(policy_load(arena, runtime->policy, &(struct policy){}));
		else if (access(runtime->path, X_OK) < 0)
			return fail_errno("run `make install` first: %s", runtime->path);
	}
	return 0;
}

static int read_config(struct arena *arena, const char *file, struct buffer *out)
{
	struct stat info;

	if (stat(file, &info) < 0)
		return errno == ENOENT ? 0 : fail_errno("read %s", file);
	if (!S_ISREG(info.st_mode))
		return fail(EINVAL, "%s is not a regular file", file);
	TRY(file_read(arena, AT_FDCWD, file, MAX_FILE_SIZE, out));
	if (strlen(out->data) < out->size)
		return fail(EINVAL, "%s is UTF-16 or binary: save it as UTF-8", file);
	return 0;
}

int registration_is_current(struct arena *arena, const char *file)
{
	runtime_list runtimes = {};
	struct buffer config = {};

	TRY(list_runtimes(arena, file, &runtimes));
	TRY(read_config(arena, file, &config));
	FOREACH (runtime, runtimes) {
		autofree char *quoted = json_quote(runtime->path);

		if (!config.data || !strstr(config.data, quoted))
			return false;
	}
	return true;
}

/* No backup is ever replaced: the first is the operator's own file. */
static const char *name_backup(struct arena *arena, const char *file)
{
	const char *name = arena_printf(arena, "%s.agentbox-backup", file);

	for (unsigned number = 2; access(name, F_OK) == 0; number++)
		name = arena_printf(arena, "%s.agentbox-backup.%u", file, number);
	return name;
}

int registration_plan(struct arena *arena, const struct engine *engine, const char *file,
                      bool install, struct registration *out)
{
	autofree char *here = file[0] == '/' ? nullptr : get_current_dir_name();
	struct engine_edit *edit = &out->edit;
	int result;

	if (file[0] != '/' && !here)
		return fail_errno("find the current directory");
	*out = (struct registration){ .engine = engine, .edit.arena = arena };
	edit->file = path_clean(arena, arena_printf(arena, "%s/%s", here ? here : "", file));
	if (install) {
		TRY(list_runtimes(arena, edit->file, &edit->runtimes));
		TRY(check_runtimes(arena, edit->runtimes));
	}
	TRY(read_config(arena, edit->file, &edit->old));
	result = engine->edit(edit, &out->text);
	if (result < 0)
		return fail_within(result, "%s is left as it was", edit->file);
	out->changes = out->text && edit->old.data ? !streq(out->text, edit->old.data)
	                                           : out->text != edit->old.data;
	if (out->changes && edit->old.data)
		out->backup = name_backup(arena, edit->file);
	return 0;
}

/* Links are never removed: a running container is stopped and deleted through its runtime's. */
static int make_link(struct arena *arena, const char *path)
{
	char target[sizeof(PROGRAM) + 1] = "";

	if (readlink(path, target, sizeof(target) - 1) > 0) {
		if (streq(target, PROGRAM))
			return 0;
		unlink(path);
	}
	TRY(dir_make_all(path_parent(arena, path), 0755));
	return symlink(PROGRAM, path) < 0 ? fail_errno("create the link %s", path) : 0;
}

/* Unlike file_publish(), this sets the owner and survives a power cut. */
static int replace_file(struct arena *arena, const char *path, const char *text,
                        const struct stat *like)
{
	char *draft = arena_printf(arena, "%s.XXXXXX", path);
	autoclose int fd = mkostemp(draft, O_CLOEXEC);
	int result;

	if (fd < 0)
		return fail_errno("write %s", path);
	result = fd_write_all(fd, text, strlen(text));
	if (result == 0 && (fchown(fd, like->st_uid, like->st_gid) < 0 ||
	                    fchmod(fd, like->st_mode & ACCESSPERMS) < 0 || fsync(fd) < 0 ||
	                    rename(draft, path) < 0))
		result = fail_errno("put it in place");
	if (result == 0)
		return 0;
	unlink(draft);
	return fail_within(result, "%s", path);
}

int registration_apply(const struct registration *plan)
{
	const struct engine_edit *edit = &plan->edit;
	autofree char *target = realpath(edit->file, nullptr); /* a link to the file stays one */
	struct stat like = { .st_mode = 0644, .st_uid = (uid_t)-1, .st_gid = (gid_t)-1 };

	umask(022); /* a rootless engine reads the system's files too */
	FOREACH (runtime, edit->runtimes)
		if (runtime->policy)
			TRY(make_link(edit->arena, runtime->path));
	if (!plan->changes)
		return 0;
	TRY(dir_make_all(path_parent(edit->arena, edit->file), 0755));
	if (plan->backup) {
		if (stat(edit->file, &like) < 0)
			return fail_errno("stat %s", edit->file);
		TRY(replace_file(edit->arena, plan->backup, edit->old.data, &like));
	}
	if (plan->text)
		return replace_file(edit->arena, target ? target : edit->file, plan->text, &like);
	return unlink(edit->file) < 0 ? fail_errno("remove %s", edit->file) : 0;
}
