/* runc's log formats. A message is always one line, whatever bytes it holds. */
#pragma once

#include "base/macro.h"

enum log_format {
	LOG_FORMAT_TEXT,
	LOG_FORMAT_JSON
};

/* Messages go to standard error until this names a file. `path` may be nullptr. */
[[nodiscard]] int log_open(const char *path, enum log_format format, bool debug);

/* For a child that is about to close the log's descriptor: it stays silent from here on. */
void log_disable(void);

/* The descriptor that log_open() chose. A child that has kept it can speak again. */
int log_descriptor(void);
void log_enable(void);

/* Logs error_text(), and also shows it on standard error if the log is a file. */
void log_failure(void);

void log_warning(const char *format, ...) PRINTF(1);
void log_debug(const char *format, ...) PRINTF(1);
