/* The audit log's writer. A line is one write to a file that is only appended to. */
#pragma once

#include "base/json_writer.h"

enum {
	AUDIT_FORMAT = 1
};

/* Returns the log's descriptor. It makes the file and its directories if they are missing. */
[[nodiscard]] int audit_open(const char *path);

/* A line that has "v", "time", "id" and "event", for the caller to add to and free. */
struct json_writer *audit_line(const char *id, const char *event);

/* Adds text from a sandbox or a tenant, made printable and cut short. nullptr adds nothing. */
void audit_put_text(struct json_writer *line, const char *key, const char *text);

/* Returns the line's size. A negative `log` is no log. */
[[nodiscard]] int audit_write(int log, struct json_writer *line);
