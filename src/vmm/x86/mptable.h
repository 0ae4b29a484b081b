/* Tells the guest of its processors and interrupts (Intel's MultiProcessor Specification 1.4). */
#pragma once

#include "vmm/ram.h"

/* A processor's APIC id is its number. */
void mptable_write(const struct ram *ram, unsigned cpus);
