#include "gateway/audit.h"

#include <libgen.h>

#include "base/error.h"
#include "base/text.h"

enum {
	MAX_TEXT = 512
};

int audit_open(const char *path)
{
	autofree char *directory = allocated(strdup(path));
	int log;

	TRY(dir_make_all(dirname(directory), 0750));
	/* A FIFO without a reader must not hold the runtime up. */
	log = open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC | O_NOCTTY | O_NONBLOCK, 0640);
	return log < 0 ? fail_errno("open the audit log %s", path) : log;
}

struct json_writer *audit_line(const char *id, const char *event)
{
	struct json_writer *line = json_writer_new(JSON_COMPACT);

	json_put_unsigned(line, "v", AUDIT_FORMAT);
	json_put_string(line, "time", text_timestamp().text);
	json_put_string(line, "id", id);
	json_put_string(line, "event", event);
	return line;
}

void audit_put_text(struct json_writer *line, const char *key, const char *text)
{
	autofree char *cut = text ? allocated(strndup(text, MAX_TEXT)) : nullptr;
	autofree char *printable = cut ? text_printable(cut) : nullptr;

	if (printable)
		json_put_string(line, key, printable);
}

int audit_write(int log, struct json_writer *line)
{
	const char *text = json_writer_finish(line);
	const size_t size = strlen(text);
	const int result = log < 0 ? 0 : fd_write_all(log, text, size);

	return result < 0 ? fail_within(result, "the audit log") : (int)size;
}
