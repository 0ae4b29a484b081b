#include "vm/size.h"

#include <sched.h>
#include <sys/param.h>
#include <sys/sysinfo.h>

#include "base/error.h"

constexpr uint64_t MIB = UINT64_C(1) << 20;
constexpr uint64_t DEFAULT_MEMORY = 1024 * MIB;
/* The guest's kernel and init, besides its page tables. */
constexpr uint64_t GUEST_OVERHEAD = 64 * MIB;
/* The VMM and the stand-ins, besides KVM's page tables. */
constexpr uint64_t HOST_OVERHEAD = 32 * MIB;
/* The file server's record of the inodes in the guest. */
constexpr uint64_t MAX_NODE_MEMORY = 96 * MIB;
constexpr uint64_t LEAST_STEP = 16 * MIB;

enum {
	DEFAULT_CPUS = 2,
	PAGE_TABLE_SHARE = 32,
	KVM_SHARE = 128,
	NODE_SHARE = 5, /* an inode costs the guest more than five times what it costs the VMM */
	CLASSES_A_DOUBLING = 16,
};

static uint32_t count_cpus(const char *list)
{
	cpu_set_t cpus = {};

	return parse_bit_list(list, cpus.__bits, CPU_SETSIZE) < 0 ? 0 : (uint32_t)CPU_COUNT(&cpus);
}

static uint32_t lesser(uint32_t a, uint64_t b)
{
	return b != 0 && (a == 0 || b < a) ? (uint32_t)(b < UINT32_MAX ? b : UINT32_MAX) : a;
}

uint32_t size_cpus_for(const struct oci_cpu *cpu)
{
	const uint64_t period = cpu->period ? cpu->period : 100000;
	uint32_t cpus = is_set(cpu->cpus) ? count_cpus(cpu->cpus) : 0;

	if (cpu->quota > 0)
		cpus = lesser(cpus, ((uint64_t)cpu->quota - 1) / period + 1);
	return cpus == 0 ? 0 : lesser(lesser(cpus, (uint64_t)get_nprocs()), VMM_MAX_CPUS);
}

static uint64_t class_below(uint64_t memory, uint64_t *step)
{
	for (*step = LEAST_STEP; memory / *step >= UINT64_C(2) * CLASSES_A_DOUBLING;)
		*step *= 2;
	return memory - memory % *step;
}

uint64_t size_guest_for(uint64_t usable)
{
	uint64_t step;
	const uint64_t smaller =
		class_below(usable + usable / PAGE_TABLE_SHARE + GUEST_OVERHEAD - 1, &step);

	return smaller + step;
}

uint64_t size_on_host(uint64_t guest)
{
	return guest + guest / KVM_SHARE + HOST_OVERHEAD + MIN(guest / NODE_SHARE, MAX_NODE_MEMORY);
}

uint64_t size_guest_within(uint64_t limit)
{
	uint64_t step, guest = class_below(limit, &step);

	while (guest > 0 && size_on_host(guest) > limit)
		guest = class_below(guest - 1, &step);
	return guest;
}

int size_machine(const struct oci_config *config, struct machine *out, uint64_t *usable)
{
	const struct oci_resources *resources = &config->os.resources;
	const struct oci_vm none = {}, *vm = config->vm ? config->vm : &none;

	out->kernel = vm->kernel.path ? vm->kernel.path : PKGLIBEXECDIR "/guest/vmlinux";
	out->cpus = vm->hardware.vcpus ? vm->hardware.vcpus : size_cpus_for(&resources->cpu);
	if (out->cpus == 0)
		out->cpus = lesser(DEFAULT_CPUS, (uint64_t)get_nprocs());
	*usable = resources->memory.limit > 0 ? (uint64_t)resources->memory.limit : DEFAULT_MEMORY;
	out->memory = size_guest_for(*usable);
	if (vm->hardware.memory)
		*usable = out->memory = vm->hardware.memory;
	if (out->cpus > VMM_MAX_CPUS)
		return fail(EINVAL, "vm.hwConfig.vcpus: is above the limit of %d", VMM_MAX_CPUS);
	if (out->memory > VMM_MAX_MEMORY)
		return fail(EINVAL, "%s: is more than a microVM can have",
		            vm->hardware.memory ? "vm.hwConfig.memory"
		                                : "linux.resources.memory.limit");
	if (out->memory < VMM_MIN_MEMORY)
		return fail(EINVAL, "vm.hwConfig.memory: is below the least, %d bytes",
		            VMM_MIN_MEMORY);
	return 0;
}
