#include "vmm/x86/state.h"

#include <sys/ioctl.h>

#include "base/error.h"

#define PART(name, member)                                                                         \
	{ #name, KVM_GET_##name, KVM_SET_##name, offsetof(struct vcpu_state, member) }

/*
 * Reading the run state can change the rest. The special registers choose the APIC's mode, and
 * setting the others clears pending events. The MSRs come after all of these: the timer's deadline
 * is dropped unless the APIC already asks for one.
 */
static const struct part {
	const char *name;
	unsigned long get, set;
	size_t offset;
} parts[] = {
	PART(MP_STATE, run_state), PART(REGS, registers),     PART(SREGS, special),
	PART(XSAVE, xsave),        PART(XCRS, xcrs),          PART(DEBUGREGS, debug),
	PART(LAPIC, apic),         PART(VCPU_EVENTS, events),
};

int state_set_msrs(int vcpu, const struct msrs *msrs)
{
	const int set = ioctl(vcpu, KVM_SET_MSRS, msrs);

	if (set < 0)
		return fail_errno("KVM_SET_MSRS");
	if ((uint32_t)set < msrs->count)
		return fail(EINVAL, "KVM refuses MSR %#x", msrs->entries[set].index);
	return 0;
}

/* KVM lists some MSRs that this processor's CPUID rules out, and stops at the first of those. */
int vcpu_state_begin(int kvm, int vcpu, struct vcpu_state *state)
{
	struct {
		uint32_t count, indices[STATE_MAX_MSRS];
	} list = { STATE_MAX_MSRS };

	if (ioctl(kvm, KVM_GET_MSR_INDEX_LIST, &list) < 0)
		return fail_errno("KVM_GET_MSR_INDEX_LIST");
	for (uint32_t i = 0; i < list.count; i++) {
		struct msrs one = { 1, .entries = { { list.indices[i] } } };

		if (ioctl(vcpu, KVM_GET_MSRS, &one) == 1)
			state->msrs.entries[state->msrs.count++] = one.entries[0];
	}
	return 0;
}

/* A new processor has the others already. KVM lists the TSC before the deadline based on it. */
static int keep_changed_msrs(int vcpu, struct msrs *msrs)
{
	struct msrs now = *msrs;

	if (ioctl(vcpu, KVM_GET_MSRS, &now) != (int)now.count)
		return fail(EIO, "KVM no longer gives all its MSRs");
	msrs->count = 0;
	for (uint32_t i = 0; i < now.count; i++)
		if (now.entries[i].data != msrs->entries[i].data)
			msrs->entries[msrs->count++] = now.entries[i];
	return 0;
}

int vcpu_state_save(int vcpu, struct vcpu_state *state)
{
	FOREACH_IN_TABLE (part, parts)
		if (ioctl(vcpu, part->get, (char *)state + part->offset) < 0)
			return fail_errno("KVM_GET_%s", part->name);
	return keep_changed_msrs(vcpu, &state->msrs);
}

int vcpu_state_restore(int vcpu, const struct vcpu_state *state)
{
	FOREACH_IN_TABLE (part, parts)
		if (ioctl(vcpu, part->set, (const char *)state + part->offset) < 0)
			return fail_errno("KVM_SET_%s", part->name);
	return state_set_msrs(vcpu, &state->msrs);
}

/*
 * Older kernels take a TSC within a second of the last one written as a wish to stay in step, and
 * discard it. A boot is shorter than that, so the guest's timer would be late by a whole boot.
 */
int vcpu_state_unsettle_tsc(int first_vcpu)
{
	enum {
		TSC = 0x10
	};

	return state_set_msrs(
		first_vcpu, &(struct msrs){ 1, .entries = { { TSC, .data = UINT64_C(1) << 60 } } });
}

int vm_state_save(int vm, struct vm_state *out)
{
	struct kvm_clock_data clock = {};

	for (uint32_t id = 0; id < KVM_NR_IRQCHIPS; id++) {
		out->controllers[id].chip_id = id;
		if (ioctl(vm, KVM_GET_IRQCHIP, &out->controllers[id]) < 0)
			return fail_errno("KVM_GET_IRQCHIP");
	}
	if (ioctl(vm, KVM_GET_CLOCK, &clock) < 0)
		return fail_errno("KVM_GET_CLOCK");
	out->clock_ns = clock.clock;
	return 0;
}

int vm_state_restore(int vm, const struct vm_state *state)
{
	FOREACH_IN_TABLE (controller, state->controllers)
		if (ioctl(vm, KVM_SET_IRQCHIP, controller) < 0)
			return fail_errno("KVM_SET_IRQCHIP");
	if (ioctl(vm, KVM_SET_CLOCK, &(struct kvm_clock_data){ .clock = state->clock_ns }) < 0)
		return fail_errno("KVM_SET_CLOCK");
	return 0;
}
