#include <signal.h>

#include "base/error.h"
#include "cli/flags.h"
#include "cli/foreground.h"
#include "cli/handover.h"
#include "policy/enforce.h"

struct exec_flags {
	struct handover_flags handover;
	const char *process, *cwd, *user, *label, *apparmor;
	string_list env, gids, capabilities, cgroups;
	bool tty, detach, no_new_privileges, ignore_paused;
};

static int parse_id(const char *flag, const char *text, uint32_t *out)
{
	uint64_t id = *out;

	TRY(flag_unsigned(flag, text, UINT32_MAX - 1, &id));
	*out = (uint32_t)id;
	return 0;
}

static int override_user(struct arena *arena, const struct exec_flags *flags, struct oci_user *user)
{
	if (flags->user) {
		char *gid = arena_printf(arena, "%s", flags->user);

		TRY(parse_id("user", strsep(&gid, ":"), &user->uid));
		TRY(parse_id("user", gid, &user->gid));
	}
	FOREACH (gid, flags->gids)
		TRY(parse_id("additional-gids", *gid, LIST_APPEND(arena, user->additional_gids)));
	return 0;
}

static int override(struct arena *arena, const struct exec_flags *flags,
                    struct oci_process *process)
{
	struct oci_capabilities *sets = &process->capabilities;

	if (is_set(flags->cwd))
		process->cwd = flags->cwd;
	if (is_set(flags->apparmor))
		process->apparmor_profile = flags->apparmor;
	if (is_set(flags->label))
		process->selinux_label = flags->label;
	process->terminal |= flags->tty;
	process->no_new_privileges |= flags->no_new_privileges;
	FOREACH (entry, flags->env)
		*LIST_APPEND(arena, process->env) = *entry;
	FOREACH (name, flags->capabilities) {
		const uint64_t bit = oci_capability_bit(*name);

		sets->bounding |= bit;
		sets->effective |= bit;
		sets->permitted |= bit;
		sets->ambient |= bit & sets->inheritable;
	}
	TRY(override_user(arena, flags, &process->user));
	return oci_process_check(process);
}

static int describe_process(const struct invocation *call, struct container *container,
                            struct oci_process *process)
{
	const struct exec_flags *flags = call->flags;
	string_list command = { call->operands.items + 1, call->operands.count - 1 };
	struct buffer text;

	if (command.count > 0 && streq(command.items[0], "--"))
		command = (string_list){ command.items + 1, command.count - 1 };
	if (flags->process) {
		TRY(file_read(call->arena, AT_FDCWD, flags->process, JSON_MAX_SIZE, &text));
		TRY(schema_parse(call->arena, &oci_process_schema, flags->process, text, process));
	} else {
		TRY(container_load_config(container));
		*process = *container->config->process;
		process->args = command;
		process->terminal = false;
	}
	return override(call->arena, flags, process);
}

static int exec(const struct invocation *call)
{
	const struct exec_flags *flags = call->flags;
	autocontainer struct container container = CONTAINER_INIT;
	struct exec_options options = { .cgroups = flags->cgroups,
		                        .ignore_paused = flags->ignore_paused };
	autoforeground struct foreground foreground;
	struct oci_process process = {};
	struct process_handle handle;
	int result;

	foreground_init(&foreground);
	TRY(handover_options(&flags->handover, 0, &options.process));
	TRY(open_named(call, &container));
	TRY(describe_process(call, &container, &process));
	TRY(handover_check_terminal(&options.process, process.terminal, flags->detach));
	if (!flags->detach)
		TRY(foreground_prepare(&foreground, &process, &options.process));
	TRY(enforce_exec(&container, &process, &options, &handle));
	if (flags->detach)
		return 0;
	result = relay_begin(&foreground.relay, handle.terminal);
	if (result == 0)
		result = foreground_wait(&foreground, &container, handle.pid);
	if (result < 0)
		kill(handle.pid, SIGKILL);
	return result;
}

#define EXEC struct exec_flags
static const struct flag exec_flags[] = {
	FLAG("process", 'p', EXEC, process, "FILE", "read the process from FILE, as JSON"),
	FLAG("detach", 'd', EXEC, detach, nullptr, "return once the program runs"),
	FLAG("tty", 't', EXEC, tty, nullptr, "give it a terminal"),
	FLAG("cwd", 0, EXEC, cwd, "DIR", "its working directory"),
	FLAG("env", 'e', EXEC, env, "NAME=VALUE", "set a variable"),
	FLAG("user", 'u', EXEC, user, "UID[:GID]", "run as this user"),
	FLAG("additional-gids", 'g', EXEC, gids, "GID", "add a group"),
	FLAG("cap", 'c', EXEC, capabilities, "NAME", "add a capability"),
	FLAG("no-new-privs", 0, EXEC, no_new_privileges, nullptr, "let it gain no privileges"),
	FLAG("apparmor", 0, EXEC, apparmor, "PROFILE", "its AppArmor profile"),
	FLAG("process-label", 0, EXEC, label, "LABEL", "its SELinux label"),
	FLAG("cgroup", 0, EXEC, cgroups, "[CONTROLLER:]PATH",
	     "run in an existing cgroup below the container's"),
	FLAG("ignore-paused", 0, EXEC, ignore_paused, nullptr,
	     "wait for a paused container to resume"),
	HANDOVER_FLAGS(EXEC),
	{ nullptr },
};

const struct verb verb_exec = {
	.name = "exec",
	.operands = "ID [PROGRAM [ARGUMENT...]]",
	.summary = "Run another program in a container",
	.min_operands = 1,
	.max_operands = ANY_NUMBER,
	.flags = exec_flags,
	.flags_size = sizeof(EXEC),
	.enters_container = true,
	.failure_status = 255,
	.run = exec,
};
