/* The processor that the guest sees: the host's, as one package of cores with one thread each. */
#pragma once

#include <linux/kvm.h>
#include <stdint.h>

#include "base/macro.h"

enum {
	CPUID_MAX_LEAVES = 256
};

/* A struct kvm_cpuid2 with room for its entries. */
struct cpuid {
	uint32_t count, padding;
	struct kvm_cpuid_entry2 leaves[CPUID_MAX_LEAVES];
};

[[nodiscard]] int cpuid_create(int kvm, unsigned cpus, struct cpuid *out);

/* Makes the table that of one processor. */
void cpuid_set_apic_id(struct cpuid *cpuid, uint32_t id);

/* What XCR0 may be set to, or 0 without XSAVE. */
uint64_t cpuid_xsave_features(const struct cpuid *cpuid);

unsigned cpuid_address_bits(const struct cpuid *cpuid);
