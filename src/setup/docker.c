/* Docker has no drop-in files, so the "runtimes" object of daemon.json is edited. */
#include "base/error.h"
#include "base/json_writer.h"
#include "base/log.h"
#include "setup/engine.h"

/* An entry with anything more, such as runtimeArgs that name a policy, is the operator's own. */
static bool is_ours(const struct json *entry)
{
	const struct json *path = json_get(entry, "path");

	if (entry->count != 1 || !path || path->type != JSON_STRING ||
	    !streq(basename(path->text), entry->key))
		return false;
	return streq(entry->key, "agentbox") || streq(entry->key, "agentbox-vm") ||
	       strstr(path->text, "/" LINK_DIRECTORY "/");
}

/* dockerd ignores the case of keys, and merges those that are repeated. */
static int find_runtimes(const struct json *config, const struct json **out)
{
	*out = nullptr;
	if (config->type != JSON_OBJECT)
		return fail(EINVAL, "it is not a JSON object");
	JSON_FOREACH (member, config) {
		if (strcasecmp(member->key, "runtimes") != 0)
			continue;
		if (*out)
			return fail(EINVAL, "\"runtimes\" is there twice");
		if (member->type != JSON_OBJECT && member->type != JSON_NULL)
			return fail(EINVAL, "\"runtimes\" is not an object");
		*out = member;
	}
	return 0;
}

/* dockerd does not start if its default runtime is unknown. */
static int check_default(const struct json *config, const struct json *entries, runtime_list wanted)
{
	const struct json *name = json_get(config, "default-runtime");
	const struct json *entry =
		name && name->type == JSON_STRING ? json_get(entries, name->text) : nullptr;

	if (entry && is_ours(entry) && !runtimes_include(wanted, entry->key))
		return fail(EBUSY, "\"default-runtime\" is %s: change that first", entry->key);
	return 0;
}

static bool needs_change(const struct json *entries, runtime_list wanted)
{
	bool needed = false;

	FOREACH (runtime, wanted) {
		const struct json *entry = json_get(entries, runtime->name);

		if (entry && !is_ours(entry))
			log_warning("the runtime %s has settings of its own, and stays as it is",
			            runtime->name);
		else if (!entry || !streq(json_get(entry, "path")->text, runtime->path))
			needed = true;
	}
	JSON_FOREACH (entry, entries)
		needed |= is_ours(entry) && !runtimes_include(wanted, entry->key);
	return needed;
}

/* The object stays even when it is empty: without it, a reload keeps the old runtimes. */
static void put_runtimes(struct json_writer *out, const struct json *entries, runtime_list wanted)
{
	json_open_object(out, entries->key);
	JSON_FOREACH (entry, entries)
		if (!is_ours(entry))
			json_put_tree(out, entry->key, entry);
	FOREACH (runtime, wanted) {
		const struct json *entry = json_get(entries, runtime->name);

		if (entry && !is_ours(entry))
			continue;
		json_open_object(out, runtime->name);
		json_put_string(out, "path", runtime->path);
		json_close(out);
	}
	json_close(out);
}

static int edit_daemon_json(const struct engine_edit *edit, const char **text)
{
	static const struct json empty = { .type = JSON_OBJECT, .key = "runtimes" };
	autojson struct json_writer *out = json_writer_new(JSON_INDENTED);
	const struct json *config = &empty, *entries;

	if (edit->old.data && strspn(edit->old.data, " \t\r\n") < edit->old.size)
		TRY(json_parse(edit->arena, edit->old, &config));
	TRY(find_runtimes(config, &entries));
	TRY(check_default(config, entries, edit->runtimes));
	*text = edit->old.data;
	if (!needs_change(entries ? entries : &empty, edit->runtimes))
		return 0;
	JSON_FOREACH (member, config) {
		if (member == entries)
			put_runtimes(out, entries, edit->runtimes);
		else
			json_put_tree(out, member->key, member);
	}
	if (!entries)
		put_runtimes(out, &empty, edit->runtimes);
	*text = json_writer_copy(edit->arena, out).data;
	return 0;
}

const struct engine engine_docker = {
	.name = "docker",
	.program = "dockerd",
	.system_file = "/etc/docker/daemon.json",
	.user_file = "docker/daemon.json",
	.reload = "reload docker",
	.usage = "docker run --runtime=agentbox IMAGE",
	.edit = edit_daemon_json,
};
