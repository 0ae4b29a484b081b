/*
 * event-log FILE [EVENT]
 *
 * A hook for any stage that runs on the host. It appends a line of JSON to FILE: the time, the
 * event, and the container's state. Without EVENT, the container's status names the event.
 */
#include <libgen.h>

#include "base/json_writer.h"
#include "hooks/state.h"
#include "libexec/finish.h"

/* podman gives a hook the same arguments at every stage, so only the status tells them apart. */
static const char *event_of(const char *status)
{
	static const struct {
		const char *status, *event;
	} events[] = {
		{ "creating", "create" },
		{ "created", "create" },
		{ "running", "start" },
		{ "stopped", "stop" },
	};

	FOREACH_IN_TABLE (entry, events)
		if (streq(entry->status, status))
			return entry->event;
	return status;
}

/* One write to a file in append mode, so that the lines of containers never mix. */
static int append(const char *path, const char *line)
{
	autofree char *copy = xasprintf("%s", path);
	autoclose int fd = -1;
	int result;

	TRY(dir_make_all(dirname(copy), 0755));
	/* Annotations may hold secrets. */
	fd = open(path, O_WRONLY | O_APPEND | O_CREAT | O_NOFOLLOW | O_NOCTTY | O_CLOEXEC, 0600);
	if (fd < 0)
		return fail_errno("open %s", path);
	result = fd_write_all(fd, line, strlen(line));
	return result < 0 ? fail_within(result, "%s", path) : 0;
}

static int run(int argc, char **argv)
{
	static const char *const copied[] = { "id", "status", "pid", "bundle", "annotations" };
	autojson struct json_writer *line = json_writer_new(JSON_COMPACT);
	autoarena struct arena arena = {};
	const struct json *state;
	const char *status;

	if (argc < 2 || argc > 3 || *argv[1] != '/')
		return fail(EINVAL, "usage: event-log /PATH/TO/FILE [EVENT]");
	TRY(state_read(&arena, &state));
	TRY(state_field(state, "status", JSON_STRING, &status));
	json_put_string(line, "time", text_timestamp().text);
	json_put_string(line, "event", argv[2] ? argv[2] : event_of(status));
	FOREACH_IN_TABLE (key, copied) {
		const struct json *value = json_get(state, *key);

		if (value)
			json_put_tree(line, *key, value);
	}
	return append(argv[1], json_writer_finish(line));
}

int main(int argc, char **argv)
{
	return finish(run(argc, argv));
}
