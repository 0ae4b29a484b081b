/* How large a machine is. Its memory comes in classes, so that similar limits share a template. */
#pragma once

#include "vm/machine.h"

/* The machine for a config, and in `*usable` the memory in it that is the container's. */
[[nodiscard]] int size_machine(const struct oci_config *config, struct machine *out,
                               uint64_t *usable);

/* The CPUs that these resources could keep busy, or 0 if they do not say. */
uint32_t size_cpus_for(const struct oci_cpu *cpu);

/* The least guest in which containers can use that much. */
uint64_t size_guest_for(uint64_t usable);

/* The most that a guest can cost the host, and the largest guest that stays within a limit. */
uint64_t size_on_host(uint64_t guest);
uint64_t size_guest_within(uint64_t limit);

/* The host's limit for stand-ins whose machine is in another cgroup. */
constexpr uint64_t SIZE_OF_STAND_INS = UINT64_C(32) << 20;
