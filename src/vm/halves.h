/* How a config divides between the host and the guest. */
#pragma once

#include "vm/machine.h"

/* Refuses, by name, what a container cannot have in a microVM. */
MUST_USE int halves_check(const struct container *container, const struct create_options *options);

/* The machine for a config, and in `*usable` the memory in it that is the container's. */
MUST_USE int halves_size_machine(struct container *container, struct machine *out,
                                 uint64_t *usable);

/* The CPUs that these resources could keep busy, or 0 if they do not say. */
uint32_t halves_cpus_for(const struct oci_cpu *cpu);

/* Each limit applies once: CPU and I/O on the host, memory, pids and devices in the guest. */
struct oci_resources halves_host_resources(struct arena *arena, const struct oci_resources *all);
struct oci_resources halves_guest_resources(struct arena *arena, const struct oci_resources *all);

const struct oci_config *halves_host_config(struct arena *arena, const struct oci_config *config,
                                            const struct machine *machine);

/* As JSON. Host-side labels and CPU numbers are left out. */
struct buffer halves_guest_config(struct arena *arena, const struct oci_config *config);
struct buffer halves_guest_process(struct arena *arena, const struct oci_process *process);
struct buffer halves_encode(struct arena *arena, const struct schema *schema, const void *value);
