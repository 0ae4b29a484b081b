/*
 * agentbox-systemd system|user VERB UNIT ...
 *
 * The runtime's side of --systemd-cgroup. systemd makes and removes the container's cgroup, as a
 * transient scope that is delegated to the runtime, which then writes the cgroup's files itself.
 */
#include <unistd.h>

#include "base/beneath.h"
#include "libexec/finish.h"
#include "libexec/systemd/manager.h"
#include "libexec/systemd/properties.h"

static int parse_pid(const char *text, uint32_t *out)
{
	int64_t pid;

	/* To systemd, 0 would be this helper. */
	TRY(parse_signed(text, 1, INT32_MAX, &pid));
	*out = (uint32_t)pid;
	return 0;
}

/* Another runtime's unit may keep the name after failing. Any other unit is left as it is. */
static int reset_failed(sd_bus *bus, const char *unit)
{
	automessage sd_bus_message *call = nullptr;
	int result;

	TRY(manager_prepare(bus, &call, "ResetFailedUnit", "s", unit));
	result = manager_call(call);
	return result == -ENOENT ? 0 : result;
}

static int start_scope(sd_bus *bus, const char *unit, char **args)
{
	automessage sd_bus_message *call = nullptr;
	const char *slice = args[0];
	uint32_t pid;

	TRY(parse_pid(args[1], &pid));
	TRY(manager_prepare(bus, &call, "StartTransientUnit", "ss", unit, "replace"));
	TRY(message_built(sd_bus_message_open_container(call, 'a', "(sv)")));
	TRY(message_put_property(call, "Description", "s", "agentbox container"));
	TRY(message_put_property(call, "PIDs", "au", 1, pid));
	TRY(message_put_property(call, "Delegate", "b", true));
	/* That covers only the controllers that cgroup v2 has too. */
	if (access("/sys/fs/cgroup/cgroup.controllers", F_OK) < 0)
		TRY(message_put_property(call, "DelegateControllers", "as", 3, "blkio", "cpuacct",
		                         "devices"));
	/* At shutdown the engine stops its containers, each with its own signal and grace. */
	TRY(message_put_property(call, "DefaultDependencies", "b", false));
	/* Even one that has failed, as by an OOM kill, goes with its cgroup. */
	TRY(message_put_property(call, "CollectMode", "s", "inactive-or-failed"));
	if (is_set(slice))
		TRY(message_put_property(call, "Slice", "s", slice));
	TRY(properties_append(call, nullptr, args + 2));
	TRY(message_built(sd_bus_message_close_container(call)));
	TRY(message_built(sd_bus_message_append(call, "a(sa(sv))", 0)));
	return manager_call_and_wait(call);
}

static int start(sd_bus *bus, const char *unit, char **args)
{
	const int result = start_scope(bus, unit, args);

	if (result != -EEXIST)
		return result;
	TRY(reset_failed(bus, unit));
	return start_scope(bus, unit, args);
}

static int update(sd_bus *bus, const char *unit, char **args)
{
	automessage sd_bus_message *call = nullptr;
	const bool until_reboot = true;

	TRY(manager_prepare(bus, &call, "SetUnitProperties", "sb", unit, until_reboot));
	TRY(message_built(sd_bus_message_open_container(call, 'a', "(sv)")));
	TRY(properties_append(call, unit, args));
	TRY(message_built(sd_bus_message_close_container(call)));
	return manager_call(call);
}

/* A user can move a process only within the user manager's subtree. This asks systemd to. */
static int attach(sd_bus *bus, const char *unit, char **args)
{
	automessage sd_bus_message *call = nullptr;
	autoarena struct arena arena = {};
	const char *subcgroup = path_clean(&arena, args[0]);
	uint32_t pid;

	TRY(parse_pid(args[1], &pid));
	TRY(manager_prepare(bus, &call, "AttachProcessesToUnit", "ssau", unit,
	                    streq(subcgroup, "/") ? "" : subcgroup, 1, pid));
	return manager_call(call);
}

static int stop(sd_bus *bus, const char *unit, char **)
{
	automessage sd_bus_message *call = nullptr;
	int result;

	TRY(manager_prepare(bus, &call, "StopUnit", "ss", unit, "replace"));
	result = manager_call_and_wait(call);
	return result == -ENOENT ? 0 : result;
}

static const struct verb {
	const char *name;
	int (*run)(sd_bus *bus, const char *unit, char **args);
	int arguments; /* after the unit */
	bool takes_settings;
} verbs[] = {
	{ "start", start, 2, true },
	{ "update", update, 0, true },
	{ "attach", attach, 2 },
	{ "stop", stop, 0 },
};

static const struct verb *find_verb(const char *name, int arguments)
{
	FOREACH_IN_TABLE (verb, verbs)
		if (streq(verb->name, name) &&
		    (verb->takes_settings ? arguments >= verb->arguments
		                          : arguments == verb->arguments))
			return verb;
	return nullptr;
}

static int run(int argc, char **argv)
{
	const struct verb *verb = argc >= 4 ? find_verb(argv[2], argc - 4) : nullptr;
	autobus sd_bus *bus = nullptr;
	int result;

	if (!verb || !text_has_word("system user", " ", argv[1]))
		return fail(EINVAL, "usage: agentbox-systemd system|user "
		                    "start UNIT SLICE PID [FILE=VALUE]... | "
		                    "update UNIT [FILE=VALUE]... | "
		                    "attach UNIT SUBCGROUP PID | stop UNIT");
	TRY(manager_connect(streq(argv[1], "user"), &bus));
	result = verb->run(bus, argv[3], argv + 4);
	return result < 0 ? fail_within(result, "%s %s", verb->name, argv[3]) : 0;
}

int main(int argc, char **argv)
{
	return finish(run(argc, argv));
}
