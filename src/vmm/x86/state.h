/* What KVM holds of a stopped machine, taken out of one VM and put into a new one. */
#pragma once

#include <linux/kvm.h>
#include <stdint.h>

#include "base/macro.h"

enum {
	STATE_MAX_MSRS = 255 /* KVM takes no more in one call */
};

/* A struct kvm_msrs with room for its entries. */
struct msrs {
	uint32_t count, padding;
	struct kvm_msr_entry entries[STATE_MAX_MSRS];
};

struct vcpu_state {
	struct kvm_mp_state run_state;
	struct kvm_regs registers;
	struct kvm_sregs special;
	uint32_t xsave[1024]; /* a struct kvm_xsave, which is enough without AMX */
	struct kvm_xcrs xcrs;
	struct kvm_debugregs debug;
	struct kvm_lapic_state apic;
	struct kvm_vcpu_events events;
	struct msrs msrs;
};

struct vm_state {
	struct kvm_irqchip controllers[KVM_NR_IRQCHIPS];
	uint64_t clock_ns;
};

/* Fails unless KVM takes every one. */
[[nodiscard]] int state_set_msrs(int vcpu, const struct msrs *msrs);

/* Call it before the processor first runs. It notes the MSRs that KVM has, and their values. */
[[nodiscard]] int vcpu_state_begin(int kvm, int vcpu, struct vcpu_state *state);
[[nodiscard]] int vcpu_state_save(int vcpu, struct vcpu_state *state);
[[nodiscard]] int vcpu_state_restore(int vcpu, const struct vcpu_state *state);

/* Comes before any processor is restored. */
[[nodiscard]] int vcpu_state_unsettle_tsc(int first_vcpu);

[[nodiscard]] int vm_state_save(int vm, struct vm_state *out);

/* Comes after the processors. The guest's clock goes on from where it stood. */
[[nodiscard]] int vm_state_restore(int vm, const struct vm_state *state);
