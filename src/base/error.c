#include "base/error.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static char text[ERROR_TEXT_SIZE];

/* The cause comes last and matters most, so it is the subject that is cut short. */
[[gnu::format(printf, 2, 0)]] static void compose(const char *cause, const char *format,
                                                  va_list args)
{
	static const char gap[] = "...";
	enum {
		KEPT_TAIL = 200
	};
	char subject[4 * ERROR_TEXT_SIZE], line[sizeof(subject) + ERROR_TEXT_SIZE + 2];
	size_t length;

	(void)vsnprintf(subject, sizeof(subject), format, args);
	length = (size_t)snprintf(line, sizeof(line), "%s%s%s", subject, *cause ? ": " : "", cause);
	if (length < sizeof(text))
		memcpy(text, line, length + 1);
	else
		(void)snprintf(text, sizeof(text), "%.*s%s%.*s",
		               (int)(sizeof(text) - sizeof(gap) - KEPT_TAIL), line, gap, KEPT_TAIL,
		               line + length - KEPT_TAIL);
}

int error_set(int code, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	compose("", format, args);
	va_end(args);
	return code;
}

int error_set_errno(const char *format, ...)
{
	const int code = errno;
	char cause[128];
	va_list args;

	/* Docker chooses its exit status by matching Go's lower-case wording. */
	(void)snprintf(cause, sizeof(cause), "%s", strerror(code));
	cause[0] = (char)tolower((unsigned char)cause[0]);
	va_start(args, format);
	compose(cause, format, args);
	va_end(args);
	return code;
}

int error_prefix(int code, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	compose(text, format, args);
	va_end(args);
	return code;
}

const char *error_text(void)
{
	return text;
}

struct saved_error error_save(void)
{
	struct saved_error saved;

	memcpy(saved.text, text, sizeof(text));
	return saved;
}

void error_restore(const struct saved_error *saved)
{
	memcpy(text, saved->text, sizeof(text));
}
