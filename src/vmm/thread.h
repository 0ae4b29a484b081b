/*
 * The VMM's threads, which last as long as the process. They are all made before the seccomp
 * filter, which allows no new ones, and none does anything until threads_release().
 */
#pragma once

#include "base/macro.h"

/* `run` must not return. */
[[nodiscard]] int thread_add(const char *name, void (*run)(void *context), void *context);

/* Waits until every thread has made the system calls with which it starts. */
void threads_await(void);

void threads_release(void);
