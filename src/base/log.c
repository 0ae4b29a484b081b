#include "base/log.h"

#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/json_writer.h"
#include "base/memory.h"
#include "base/text.h"

static struct {
	int fd;
	enum log_format format;
	bool debug, disabled;
} sink = { .fd = STDERR_FILENO };

int log_open(const char *path, enum log_format format, bool debug)
{
	sink.format = format;
	sink.debug = debug;
	if (path && strcmp(path, "/dev/stderr") != 0) {
		const int fd =
			open(path, O_WRONLY | O_CREAT | O_APPEND | O_NOCTTY | O_CLOEXEC, 0644);

		if (fd < 0)
			return fail_errno("open log %s", path);
		sink.fd = fd;
	}
	return 0;
}

void log_disable(void)
{
	sink.disabled = true;
}

void log_enable(void)
{
	sink.disabled = false;
}

int log_descriptor(void)
{
	return sink.fd;
}

static void emit(const char *level, const char *message)
{
	autofree char *line = text_printable(message);
	const struct timestamp now = text_timestamp();

	if (sink.disabled)
		return;
	if (sink.format == LOG_FORMAT_JSON) {
		autojson struct json_writer *out = json_writer_new(JSON_COMPACT);

		json_put_string(out, "level", level);
		json_put_string(out, "msg", line);
		json_put_string(out, "time", now.text);
		(void)dprintf(sink.fd, "%s", json_writer_finish(out));
	} else if (sink.fd != STDERR_FILENO || sink.debug) {
		autofree char *quoted = json_quote(line);

		(void)dprintf(sink.fd, "time=\"%s\" level=%s msg=%s\n", now.text, level, quoted);
	} else {
		const bool is_error = strcmp(level, "error") == 0;

		(void)dprintf(sink.fd, "%s: %s%s\n", program_invocation_short_name,
		              is_error ? "" : "warning: ", line);
	}
}

void log_failure(void)
{
	emit("error", error_text());
	if (sink.fd != STDERR_FILENO) {
		autofree char *line = text_printable(error_text());

		(void)dprintf(STDERR_FILENO, "%s: %s\n", program_invocation_short_name, line);
	}
}

[[gnu::format(printf, 2, 0)]] static void emit_formatted(const char *level, const char *format,
                                                         va_list args)
{
	char message[ERROR_TEXT_SIZE];

	(void)vsnprintf(message, sizeof(message), format, args);
	emit(level, message);
}

void log_warning(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	emit_formatted("warning", format, args);
	va_end(args);
}

void log_debug(const char *format, ...)
{
	va_list args;

	if (!sink.debug)
		return;
	va_start(args, format);
	emit_formatted("debug", format, args);
	va_end(args);
}
