#include "cgroup/systemd.h"

#include "base/error.h"
#include "base/privilege.h"
#include "base/spawn.h"

int systemd_name_unit(struct arena *arena, struct cgroup *cgroup, const char *cgroups_path,
                      const char *id, const char **slice)
{
	char *name = is_set(cgroups_path) ? arena_printf(arena, "%s", cgroups_path)
	                                  : arena_printf(arena, ":agentbox:%s", id);
	const char *prefix;

	*slice = strsep(&name, ":");
	prefix = strsep(&name, ":");
	if (!is_set(name) || strchr(name, ':'))
		return fail(EINVAL,
		            "linux.cgroupsPath: systemd needs the form \"slice:prefix:name\", "
		            "not \"%s\"",
		            cgroups_path);
	cgroup->user_unit = geteuid() != 0 || user_runtime_directory();
	cgroup->unit = arena_printf(arena, "%s%s%s.scope", prefix, *prefix ? "-" : "", name);
	if (!**slice)
		*slice = cgroup->user_unit ? "user.slice" : "system.slice";
	return 0;
}

static int call(const struct cgroup *cgroup, const char *verb, const char *place, pid_t pid,
                setting_list settings)
{
	const char *const fixed[] = { "agentbox-systemd", cgroup->user_unit ? "user" : "system",
		                      verb, cgroup->unit };
	autoarena struct arena arena = {};
	string_list argv = {};

	FOREACH_IN_TABLE (word, fixed)
		*LIST_APPEND(&arena, argv) = *word;
	if (place) {
		*LIST_APPEND(&arena, argv) = place;
		*LIST_APPEND(&arena, argv) = arena_printf(&arena, "%d", pid);
	}
	FOREACH (setting, settings) {
		if (setting->other_file)
			*LIST_APPEND(&arena, argv) = arena_printf(
				&arena, "%s=%s", setting->other_file, setting->other_value);
		*LIST_APPEND(&arena, argv) =
			arena_printf(&arena, "%s=%s", setting->file, setting->value);
	}
	return spawn_helper(argv.items, nullptr, 0);
}

int systemd_start(const struct cgroup *cgroup, const char *slice, pid_t pid, setting_list settings)
{
	return call(cgroup, "start", slice, pid, settings);
}

int systemd_update(const struct cgroup *cgroup, setting_list settings)
{
	return call(cgroup, "update", nullptr, 0, settings);
}

int systemd_attach(const struct cgroup *cgroup, const char *subgroup, pid_t pid)
{
	return call(cgroup, "attach", subgroup, pid, (setting_list){});
}

int systemd_stop(const struct cgroup *cgroup)
{
	return call(cgroup, "stop", nullptr, 0, (setting_list){});
}
