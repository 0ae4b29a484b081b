/* How a config divides between the host and the guest. */
#pragma once

#include "vm/pod.h"
#include "vm/shares.h"

/* Refuses, by name, what a container cannot have in a microVM. */
[[nodiscard]] int halves_check(const struct container *container,
                               const struct create_options *options, const struct pod *pod);

/*
 * Each limit applies once: I/O on the host; memory, pids and devices in the guest; and CPU on the
 * host, unless the machine is a whole pod's.
 */
struct oci_resources halves_host_resources(struct arena *arena, const struct oci_resources *all,
                                           bool in_pod);
struct oci_resources halves_guest_resources(struct arena *arena, const struct oci_resources *all,
                                            bool in_pod);

const struct oci_config *halves_host_config(struct arena *arena, const struct oci_config *config,
                                            const struct machine *machine, bool in_pod);

/* As JSON. Host-side labels and CPU numbers are left out. */
struct buffer halves_guest_config(struct arena *arena, const struct oci_config *config,
                                  const struct shares *shares, const struct pod *pod);
struct buffer halves_guest_process(struct arena *arena, const struct oci_process *process);
