/*
 * A function that fails returns a negative errno and leaves one line of text here. Its callers
 * add what they know, and the outermost one prints the line, once.
 */
#pragma once

#include <errno.h>

#include "base/macro.h"

enum {
	ERROR_TEXT_SIZE = 2048
};

/* Sets the text and returns -code. */
#define fail(code, ...) error_code(error_set((code), __VA_ARGS__))

/* Sets the text to "TEXT: description of errno" and returns -errno. */
#define fail_errno(...) error_code(error_set_errno(__VA_ARGS__))

/* Puts "TEXT: " in front of the text and returns `result`, which is a failure. */
#define fail_within(result, ...) error_code(error_prefix(-(result), __VA_ARGS__))

const char *error_text(void);

/* For a clean-up after a failure, which may fail too and so replace the text. */
struct saved_error {
	char text[ERROR_TEXT_SIZE];
};
struct saved_error error_save(void);
void error_restore(const struct saved_error *saved);

/* The macros' halves. The inline one shows static analysis that the result is negative. */
int error_set(int code, const char *format, ...) PRINTF(2);
int error_set_errno(const char *format, ...) PRINTF(1);
int error_prefix(int code, const char *format, ...) PRINTF(2);

static inline int error_code(int code)
{
	const int result = -code;

	return result < 0 ? result : -EIO;
}
