#include "container/hooks.h"

#include "base/error.h"
#include "base/log.h"
#include "container/status.h"

static int run_one(const struct oci_hook *hook, struct command command)
{
	const char *const bare[] = { hook->path, nullptr };

	command.path = hook->path;
	command.argv = hook->args.count > 0 ? hook->args.items : bare;
	command.timeout_s = (unsigned)hook->timeout.value;
	if (hook->env.items)
		command.envp = hook->env.items;
	return spawn_and_wait(&command);
}

int hooks_run(const struct container *container, enum oci_hook_kind kind, pid_t pid,
              const struct command *defaults)
{
	static const enum oci_status status_at[OCI_HOOK_KINDS] = {
		[OCI_PRESTART] = OCI_CREATING,         [OCI_CREATE_RUNTIME] = OCI_CREATING,
		[OCI_CREATE_CONTAINER] = OCI_CREATING, [OCI_START_CONTAINER] = OCI_CREATED,
		[OCI_POSTSTART] = OCI_RUNNING,         [OCI_POSTSTOP] = OCI_STOPPED,
	};
	const struct oci_state state = status_as(container, status_at[kind], pid);
	const oci_hook_list hooks = container->config->hooks[kind];
	struct command command = { .envp = (const char *const *)environ };
	autojson struct json_writer *out = nullptr;

	if (hooks.count == 0)
		return 0;
	if (defaults)
		command = *defaults;
	else if (access(state.bundle, X_OK) == 0)
		command.directory = state.bundle;
	out = json_writer_new(JSON_COMPACT);
	oci_state_write(out, &state);
	command.input = json_writer_finish(out);
	FOREACH (hook, hooks) {
		int result = run_one(hook, command);

		if (result == 0)
			continue;
		result = fail_within(result, "hooks.%s[%td]: %s", oci_hook_name(kind),
		                     hook - hooks.items, hook->path);
		if (kind != OCI_POSTSTOP)
			return result;
		log_warning("%s", error_text());
	}
	return 0;
}
