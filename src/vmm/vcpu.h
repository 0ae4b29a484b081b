/* One virtual processor, and what the VMM does when it leaves the guest. */
#pragma once

#include "vmm/machine.h"
#include "vmm/x86/cpuid.h"

/* Fills in machine->vcpus[id]. All but the first wait for the guest to start them. */
[[nodiscard]] int vcpu_create(struct machine *machine, int kvm, unsigned id, struct cpuid *cpuid);

/* The thread of a `struct vcpu`. */
[[noreturn]] void vcpu_run(void *context);

/* Returns when a processor that has run has stopped for good, between two instructions. */
void vcpu_stop(struct vcpu *vcpu);
