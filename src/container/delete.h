/* Taking a container apart. container.h has the verbs; these are for the library's own failures. */
#pragma once

#include "container/container.h"

/* Kills every process of the container, and waits for its init. */
[[nodiscard]] int delete_processes(struct container *container);

/* The same for a start that has failed. Returns `failure`, and keeps its text. */
[[nodiscard]] int delete_processes_after(struct container *container, int failure);

/* Undoes a create, which `began` to make what the record lists. It keeps the error's text. */
void delete_after_failure(struct container *container, bool began);
