/* How the kernel runs a process: CPU and I/O priority, affinity, memory policy, personality. */
#pragma once

#include "oci/linux.h"
#include "oci/process.h"

[[nodiscard]] int scheduling_apply(const struct oci_process *process, const struct oci_linux *os);

/* Keeps the caller to a list of CPUs such as "0-3,7", or with nullptr to all that it may use. */
[[nodiscard]] int scheduling_set_cpus(const char *list);

/*
 * Has a new child run on any CPU but the caller's, until it calls scheduling_set_cpus(). A
 * scheduler that saves power would have it wait for the caller to sleep.
 */
void scheduling_send_elsewhere(pid_t child);
