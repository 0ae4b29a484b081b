#include "policy/audit_view.h"

#include <stdio.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/json.h"
#include "base/log.h"
#include "base/text.h"
#include "gateway/audit.h"

enum {
	MAX_LINE = 256 << 10,
	FOLLOW_POLL_US = 100 * 1000,
	ENGINE_ID_LENGTH = 64,
	SHORT_ID_LENGTH = 12,
	SECONDS_LENGTH = sizeof("2000-01-01T00:00:00") - 1,
};

/* What follows the event's name, in this order, as far as a line has it. */
static const struct detail {
	const char *key, *before, *after;
} details[] = {
	{ "verdict", " ", "" },
	{ "method", " ", "" },
	{ "host", " ", "" },
	{ "port", ":", "" },
	{ "path", " ", "" },
	{ "address", " at ", "" },
	{ "isolation", " ", "" },
	{ "pid", ", pid ", "" },
	{ "args", " ", "" },
	{ "signal", " ", "" },
	{ "after_ms", " after ", " ms" },
	{ "status", " status ", "" },
	{ "ooms", ", ", " OOM kills" },
	{ "count", ", ", " times" },
	{ "sent", ", sent ", "" },
	{ "received", ", received ", "" },
	{ "secrets", ", secret ", "" },
	{ "reason", ": ", "" },
	{ "error", ": ", "" },
	{ "rule", " (rule ", ")" },
};

static const char *text_of(const struct json *line, const char *key)
{
	const struct json *member = json_get(line, key);

	return member && (member->type == JSON_STRING || member->type == JSON_NUMBER) ? member->text
	                                                                              : "";
}

/* Much of it is the sandbox's own text, which must not drive the terminal. */
static void print_value(const struct json *value)
{
	autofree char *printable = nullptr;

	if (value->type == JSON_STRING || value->type == JSON_NUMBER)
		printf("%s", printable = text_printable(value->text));
	JSON_FOREACH (item, value) {
		print_value(item);
		printf("%s", item->next ? " " : "");
	}
}

static bool is_wanted(const struct json *line, const struct audit_view *view)
{
	const char *id = text_of(line, "id");

	if (view->denied_only && !streq(text_of(line, "verdict"), "deny"))
		return false;
	return !view->id || streq(id, view->id) ||
	       (strlen(id) == ENGINE_ID_LENGTH && text_after(id, view->id));
}

static int print_line(struct buffer text, const struct audit_view *view)
{
	autoarena struct arena arena = {};
	autofree char *heading = nullptr;
	const struct json *line;
	uint64_t format;
	const char *id;

	TRY(json_parse(&arena, text, &line));
	if (parse_unsigned(text_of(line, "v"), AUDIT_FORMAT, &format) < 0)
		return fail(EPROTO, "is not a line of the audit log's format %d", AUDIT_FORMAT);
	if (!is_wanted(line, view))
		return 0;
	id = text_of(line, "id");
	heading = text_printable(
		arena_printf(&arena, "%.*sZ %.*s %s", SECONDS_LENGTH, text_of(line, "time"),
	                     strlen(id) == ENGINE_ID_LENGTH ? SHORT_ID_LENGTH : MAX_LINE, id,
	                     text_of(line, "event")));
	printf("%s", heading);
	FOREACH_IN_TABLE (detail, details) {
		const struct json *value = json_get(line, detail->key);

		if (!value)
			continue;
		printf("%s", detail->before);
		print_value(value);
		printf("%s", detail->after);
	}
	printf("\n");
	return 0;
}

struct reader {
	const char *path;
	FILE *file;
	char *line;
	size_t size, number;
};

static void reader_close(struct reader *reader)
{
	if (reader->file)
		(void)fclose(reader->file);
	free(reader->line);
}

/* Prints up to the end of the file. When following, a line without its end is left for later. */
static int print_available(struct reader *reader, const struct audit_view *view)
{
	int byte;

	while ((byte = getc_unlocked(reader->file)) != EOF || (!view->follow && reader->size > 0)) {
		if (byte != '\n' && byte != EOF) {
			if (reader->size == MAX_LINE)
				return fail(EFBIG, "%s: line %zu is too long for an audit log",
				            reader->path, reader->number + 1);
			reader->line[reader->size++] = (char)byte;
			continue;
		}
		reader->line[reader->size] = '\0';
		reader->number++;
		/* NOLINTNEXTLINE(*.ArrayBound): strspn stops at the end of the text */
		if (reader->line[strspn(reader->line, " \r")] &&
		    print_line((struct buffer){ reader->line, reader->size }, view) < 0)
			log_warning("%s: line %zu: %s", reader->path, reader->number, error_text());
		reader->size = 0;
	}
	if (ferror(reader->file))
		return fail_errno("read %s", reader->path);
	clearerr(reader->file);
	return fflush(stdout) != 0 ? fail_errno("write to standard output") : 0;
}

static bool was_rotated(const struct reader *reader)
{
	struct stat named, held;

	return stat(reader->path, &named) == 0 && fstat(fileno(reader->file), &held) == 0 &&
	       (named.st_ino != held.st_ino || named.st_size < ftello(reader->file));
}

static int print_file(const char *path, const struct audit_view *view)
{
	[[gnu::cleanup(reader_close)]] struct reader reader = { path };

	reader.line = allocated(malloc(MAX_LINE + 1));
	reader.file = fopen(path, "re");
	if (!reader.file)
		return fail_errno("open the audit log %s", path);
	TRY(print_available(&reader, view));
	for (bool is_last = !view->follow; !is_last;) {
		usleep(FOLLOW_POLL_US);
		is_last = was_rotated(&reader);
		TRY(print_available(&reader, view));
	}
	return 0;
}

int audit_view_print(const char *path, const struct audit_view *view)
{
	do
		TRY(print_file(path, view));
	while (view->follow);
	return 0;
}
