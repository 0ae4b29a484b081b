#include "vmm/stop.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/error.h"
#include "base/fd.h"
#include "vmm/console.h"

void stop(const char *format, ...)
{
	/* Never released, so that only the first of several threads explains. */
	static pthread_mutex_t first = PTHREAD_MUTEX_INITIALIZER;
	static struct console_report console;
	static char cause[ERROR_TEXT_SIZE], text[sizeof(cause) + sizeof(console)];
	va_list args;

	pthread_mutex_lock(&first);
	va_start(args, format);
	(void)vsnprintf(cause, sizeof(cause), format, args);
	va_end(args);
	console_report(&console);
	if (*console.panic)
		(void)snprintf(cause, sizeof(cause), "the guest kernel panicked: %s",
		               console.panic);
	(void)snprintf(text, sizeof(text), "%s\n%s", cause, console.lines);
	(void)!write(STDERR_FILENO, text, strlen(text));
	_exit(EXIT_FAILURE);
}

int or_stop(int result)
{
	if (result < 0)
		stop("%s", error_text());
	return result;
}
