/* What the guest has printed. Only the end is kept, to explain a failure. For any thread. */
#pragma once

enum {
	CONSOLE_KEPT_BYTES = 4096,
	CONSOLE_LINE_SIZE = 200, /* the rest of a longer line is dropped */
};

/* From now on each line also goes to standard error. Call it before there are threads. */
void console_stream(void);

/* Returns true if the byte ends the line with which Linux halts for good. */
bool console_put(char byte);

struct console_report {
	char panic[CONSOLE_LINE_SIZE]; /* the reason for the first panic, or empty */
	char lines[CONSOLE_KEPT_BYTES + CONSOLE_LINE_SIZE +
	           1]; /* printable, each with its newline */
};

void console_report(struct console_report *out);
