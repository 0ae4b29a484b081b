#include "cli/create.h"

#include "base/error.h"

/* systemd's socket activation. Returns how many descriptors it has passed to this process. */
static int take_activation(struct arena *arena, string_list *env)
{
	const char *pid = getenv("LISTEN_PID"), *count = getenv("LISTEN_FDS");
	const char *names = getenv("LISTEN_FDNAMES");
	uint64_t number;

	if (!pid || !count || parse_unsigned(pid, INT32_MAX, &number) < 0 ||
	    (pid_t)number != getpid())
		return 0;
	if (parse_unsigned(count, 1 << 20, &number) < 0)
		return fail_within(-EINVAL, "LISTEN_FDS");
	if (number == 0)
		return 0;
	*LIST_APPEND(arena, *env) = arena_printf(arena, "LISTEN_FDS=%s", count);
	*LIST_APPEND(arena, *env) = "LISTEN_PID=1";
	if (names)
		*LIST_APPEND(arena, *env) = arena_printf(arena, "LISTEN_FDNAMES=%s", names);
	return (int)number;
}

int plan_from_flags(const struct invocation *call, bool detached, struct container *container,
                    struct create_options *options)
{
	const struct create_flags *flags = call->flags;
	const char *notify_socket = getenv("NOTIFY_SOCKET");
	int activated;

	*options = (struct create_options){
		.bundle = is_set(flags->bundle) ? flags->bundle : ".",
		.config_path = flags->config,
		.cgroup_manager = call->cgroup_manager,
		.rootless_cgroups = call->rootless_cgroups,
		.templates = call->templates,
		.no_pivot = flags->no_pivot,
		.no_new_keyring = flags->no_new_keyring,
		.notify_socket = is_set(notify_socket) ? notify_socket : nullptr,
	};
	TRY(activated = take_activation(call->arena, &options->extra_env));
	TRY(handover_options(&flags->handover, (unsigned)activated, &options->process));
	TRY(container_plan(container, call->root, call->operands.items[0], options));
	return handover_check_terminal(&options->process, container->config->process->terminal,
	                               detached);
}

int load_chosen_policy(const struct invocation *call, struct policy *out)
{
	*out = (struct policy){};
	if (call->policy && policy_load(call->arena, call->policy, out) < 0)
		return fail_within(-EINVAL, "policy");
	if (call->always_vm)
		out->isolation = ISOLATION_VM;
	return 0;
}

int create_planned(const struct invocation *call, struct container *container,
                   const struct create_options *options, struct process_handle *out)
{
	struct policy policy;

	TRY(load_chosen_policy(call, &policy));
	return enforce_create(container, &policy, options, out);
}

static int create(const struct invocation *call)
{
	autocontainer struct container container = CONTAINER_INIT;
	struct create_options options;
	struct process_handle init;

	TRY(plan_from_flags(call, true, &container, &options));
	return create_planned(call, &container, &options, &init);
}

const struct verb verb_create = {
	.name = "create",
	.operands = "ID",
	.summary = "Set up a container, ready to start",
	.min_operands = 1,
	.max_operands = 1,
	.flags = (const struct flag[]){ CREATE_FLAGS, { nullptr } },
	.flags_size = sizeof(struct create_flags),
	.enters_container = true,
	.run = create,
};
