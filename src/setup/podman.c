/*
 * podman merges the tables of its drop-in files, so agentbox has one to itself. The file does not
 * set runtime_supports_json: that is an array, and would replace the operator's.
 */
#include "base/error.h"
#include "base/json_writer.h"
#include "setup/engine.h"

#define HEADER "# Written by `agentbox install podman`, which replaces this file each time."
#define DROP_IN "containers/containers.conf.d/50-agentbox.conf"

static int edit_drop_in(const struct engine_edit *edit, const char **text)
{
	if (edit->old.size > 0 && !strstr(edit->old.data, HEADER))
		return fail(EEXIST, "agentbox did not write it: move it away, or name another "
		                    "drop-in file with --config");
	*text = edit->runtimes.count > 0 ? HEADER "\n[engine.runtimes]\n" : nullptr;
	FOREACH (runtime, edit->runtimes) {
		autofree char *path = json_quote(runtime->path); /* also a string of TOML */

		*text = arena_printf(edit->arena, "%s%s = [%s]\n", *text, runtime->name, path);
	}
	return 0;
}

const struct engine engine_podman = {
	.name = "podman",
	.program = "podman",
	.system_file = "/etc/" DROP_IN,
	.user_file = DROP_IN,
	.usage = "podman run --runtime=agentbox IMAGE",
	.edit = edit_drop_in,
};
