#include "vmm/console.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static struct {
	pthread_mutex_t lock;
	bool streaming;
	char line[CONSOLE_LINE_SIZE], panic[CONSOLE_LINE_SIZE], kept[CONSOLE_KEPT_BYTES];
	size_t line_size, kept_size;
} console = { .lock = PTHREAD_MUTEX_INITIALIZER };

void console_stream(void)
{
	console.streaming = true;
}

static void keep(const char *line, size_t size)
{
	while (console.kept_size + size > sizeof(console.kept)) {
		const char *const second =
			(char *)memchr(console.kept, '\n', console.kept_size) + 1;

		console.kept_size -= (size_t)(second - console.kept);
		memmove(console.kept, second, console.kept_size);
	}
	memcpy(console.kept + console.kept_size, line, size);
	console.kept_size += size;
}

/* Without ACPI, a guest that powers off just stops its processors, which KVM does not report. */
static bool end_line(void)
{
	static const char panic_mark[] = "Kernel panic - not syncing: ";
	char *const line = console.line;
	const size_t size = console.line_size;
	const char *panic;
	bool halted;

	line[size] = '\0';
	panic = strstr(line, panic_mark);
	if (panic && !*console.panic)
		(void)snprintf(console.panic, sizeof(console.panic), "%s",
		               panic + strlen(panic_mark));
	halted = strstr(line, "] reboot: ") &&
	         (strstr(line, "System halted") || strstr(line, "Power down"));
	line[size] = '\n';
	keep(line, size + 1);
	if (console.streaming)
		(void)!write(STDERR_FILENO, line, size + 1);
	console.line_size = 0;
	return halted;
}

bool console_put(char byte)
{
	bool halted = false;

	pthread_mutex_lock(&console.lock);
	if (byte == '\n')
		halted = end_line();
	else if (byte != '\r' && console.line_size < sizeof(console.line) - 1)
		console.line[console.line_size++] = (char)(byte >= ' ' && byte <= '~' ? byte : '?');
	pthread_mutex_unlock(&console.lock);
	return halted;
}

void console_report(struct console_report *out)
{
	pthread_mutex_lock(&console.lock);
	memcpy(out->panic, console.panic, sizeof(out->panic));
	(void)snprintf(out->lines, sizeof(out->lines), "%.*s%.*s%s", (int)console.kept_size,
	               console.kept, (int)console.line_size, console.line,
	               console.line_size > 0 ? "\n" : "");
	pthread_mutex_unlock(&console.lock);
}
