/* How the VMM fails. */
#pragma once

#include "base/macro.h"

/*
 * Prints one line and the end of the guest's console, and ends the process. If the guest has
 * panicked, that is the line, since whatever happened next followed from it. For any thread.
 */
[[noreturn]] void stop(const char *format, ...) PRINTF(1);

/* Stops with error_text() if `result` is a failure, and otherwise returns it. */
int or_stop(int result);
