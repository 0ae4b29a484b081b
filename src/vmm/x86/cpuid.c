#include "vmm/x86/cpuid.h"

#include <asm/kvm_para.h>
#include <sys/ioctl.h>

#include "base/error.h"

#define BIT(number) (UINT32_C(1) << (number))

enum : uint32_t {
	LEAF_FEATURES = 1,
	LEAF_CACHES = 4,
	LEAF_POWER = 6,
	LEAF_MORE_FEATURES = 7,
	LEAF_COUNTERS = 0xa,
	LEAF_TOPOLOGY = 0xb,
	LEAF_XSAVE = 0xd,
	LEAF_TOPOLOGY_2 = 0x1f,
	LEAF_AMD_FEATURES = 0x80000001,
	LEAF_AMD_POWER = 0x80000007,
	LEAF_SIZES = 0x80000008,
	LEAF_AMD_SVM = 0x8000000a,
	LEAF_AMD_CACHES = 0x8000001d,
	LEAF_AMD_TOPOLOGY = 0x8000001e,
	LEAF_AMD_ENCRYPTION = 0x8000001f,
	LEAF_AMD_COUNTERS = 0x80000022,
};

enum : uint32_t {
	FEATURES_ECX_VMX = BIT(5),
	FEATURES_ECX_COUNTER_CAPABILITIES = BIT(15),
	FEATURES_ECX_TSC_DEADLINE = BIT(24),
	FEATURES_ECX_XSAVE = BIT(26),
	FEATURES_ECX_HYPERVISOR = BIT(31),
	FEATURES_EDX_SEVERAL_IDS = BIT(28),
	POWER_EAX_TIMER_ALWAYS_RUNS = BIT(2),
	MORE_FEATURES_0_EDX_AMX = BIT(22) | BIT(24) | BIT(25),
	MORE_FEATURES_1_EAX_AMX = BIT(21),
	XSAVE_0_EAX_AMX = BIT(17) | BIT(18),
	AMD_FEATURES_ECX_SVM = BIT(2),
	AMD_FEATURES_ECX_COUNTERS = BIT(23),
};

constexpr uint32_t AMD_VENDOR = 0x68747541;   /* "Auth" */
constexpr uint32_t HYGON_VENDOR = 0x6f677948; /* "Hygo" */

/* Asynchronous page faults are left out: they are state that a snapshot would have to drain. */
constexpr uint32_t PARAVIRT_FEATURES =
	BIT(KVM_FEATURE_CLOCKSOURCE2) | BIT(KVM_FEATURE_CLOCKSOURCE_STABLE_BIT) |
	BIT(KVM_FEATURE_NOP_IO_DELAY) | BIT(KVM_FEATURE_STEAL_TIME) | BIT(KVM_FEATURE_PV_EOI) |
	BIT(KVM_FEATURE_PV_UNHALT) | BIT(KVM_FEATURE_PV_TLB_FLUSH) | BIT(KVM_FEATURE_PV_SEND_IPI) |
	BIT(KVM_FEATURE_PV_SCHED_YIELD);

struct package {
	uint32_t cores;
	uint32_t id_bits; /* of an APIC id, that number the cores */
	bool amd;
};

static void set_field(uint32_t *word, unsigned first, unsigned width, uint32_t value)
{
	const uint32_t mask = (BIT(width) - 1) << first;

	*word = (*word & ~mask) | (value << first & mask);
}

/* Only the third level is shared. Intel counts the ids that could share it, and AMD the cores. */
static void describe_cache(struct kvm_cpuid_entry2 *leaf, const struct package *package)
{
	const uint32_t type = leaf->eax & 0x1f, level = leaf->eax >> 5 & 7;
	const uint32_t sharers = package->amd ? package->cores : BIT(package->id_bits);

	if (type == 0)
		return;
	set_field(&leaf->eax, 14, 12, level < 3 ? 0 : sharers - 1);
	if (leaf->function == LEAF_CACHES)
		set_field(&leaf->eax, 26, 6, sharers - 1);
}

/*
 * The VMM does not ask for AMX's tile data. Older hosts still offer the tile configuration, which
 * cannot be enabled alone, so the guest would fault as it set XCR0.
 */
static void hide_amx(struct kvm_cpuid_entry2 *leaf)
{
	if (leaf->function == LEAF_XSAVE && leaf->index == 0)
		leaf->eax &= ~XSAVE_0_EAX_AMX;
	else if (leaf->function == LEAF_MORE_FEATURES && leaf->index == 0)
		leaf->edx &= ~MORE_FEATURES_0_EDX_AMX;
	else if (leaf->function == LEAF_MORE_FEATURES && leaf->index == 1)
		leaf->eax &= ~MORE_FEATURES_1_EAX_AMX;
}

/* With a deadline timer that always runs, Linux needs no PIT and calibrates nothing. */
static void adjust(struct kvm_cpuid_entry2 *leaf, const struct package *package)
{
	switch (leaf->function) {
	case LEAF_FEATURES:
		set_field(&leaf->ebx, 16, 8, package->amd ? package->cores : BIT(package->id_bits));
		leaf->ecx &= ~(FEATURES_ECX_VMX | FEATURES_ECX_COUNTER_CAPABILITIES);
		leaf->ecx |= FEATURES_ECX_TSC_DEADLINE | FEATURES_ECX_HYPERVISOR;
		leaf->edx &= ~FEATURES_EDX_SEVERAL_IDS;
		leaf->edx |= package->cores > 1 ? FEATURES_EDX_SEVERAL_IDS : 0;
		break;
	case LEAF_CACHES:
	case LEAF_AMD_CACHES:
		describe_cache(leaf, package);
		break;
	case LEAF_POWER:
		leaf->eax = POWER_EAX_TIMER_ALWAYS_RUNS;
		break;
	case LEAF_MORE_FEATURES:
	case LEAF_XSAVE:
		hide_amx(leaf);
		break;
	case KVM_CPUID_FEATURES:
		leaf->eax &= PARAVIRT_FEATURES;
		break;
	case LEAF_AMD_FEATURES:
		leaf->ecx &= ~(AMD_FEATURES_ECX_SVM | AMD_FEATURES_ECX_COUNTERS);
		break;
	case LEAF_SIZES:
		leaf->ecx = package->amd ? package->id_bits << 12 | (package->cores - 1) : 0;
		break;
	case LEAF_AMD_POWER: /* without an invariant TSC the guest keeps to kvmclock */
	case LEAF_COUNTERS:
	case LEAF_AMD_COUNTERS:
	case LEAF_AMD_SVM:
	case LEAF_AMD_ENCRYPTION:
	case LEAF_AMD_TOPOLOGY:
		leaf->eax = leaf->ebx = leaf->ecx = leaf->edx = 0;
		break;
	default:
		break;
	}
}

static bool is_topology(const struct kvm_cpuid_entry2 *leaf)
{
	return leaf->function == LEAF_TOPOLOGY || leaf->function == LEAF_TOPOLOGY_2;
}

/* Threads, cores, and the level of type 0 that ends the list. */
static int add_topology(struct cpuid *cpuid, uint32_t function, const struct package *package)
{
	const uint32_t flags = KVM_CPUID_FLAG_SIGNIFCANT_INDEX;
	const struct kvm_cpuid_entry2 levels[] = {
		{ function, 0, flags, .eax = 0, .ebx = 1, .ecx = 1 << 8 | 0 },
		{ function, 1, flags, package->id_bits, package->cores, .ecx = 2 << 8 | 1 },
		{ function, 2, flags, .ecx = 2 },
	};

	if (cpuid->count + ARRAY_SIZE(levels) > CPUID_MAX_LEAVES)
		return fail(E2BIG, "the host's processor has too many CPUID leaves");
	FOREACH_IN_TABLE (level, levels)
		cpuid->leaves[cpuid->count++] = *level;
	return 0;
}

static const struct kvm_cpuid_entry2 *find(const struct cpuid *cpuid, uint32_t function)
{
	static const struct kvm_cpuid_entry2 zeros;

	for (uint32_t i = 0; i < cpuid->count; i++)
		if (cpuid->leaves[i].function == function && cpuid->leaves[i].index == 0)
			return &cpuid->leaves[i];
	return &zeros;
}

int cpuid_create(int kvm, unsigned cpus, struct cpuid *out)
{
	struct package package = { .cores = cpus };
	struct kvm_cpuid_entry2 vendor;
	uint32_t kept = 0;

	*out = (struct cpuid){ .count = CPUID_MAX_LEAVES };
	if (ioctl(kvm, KVM_GET_SUPPORTED_CPUID, out) < 0)
		return fail_errno("KVM_GET_SUPPORTED_CPUID");
	vendor = *find(out, 0);
	package.amd = vendor.ebx == AMD_VENDOR || vendor.ebx == HYGON_VENDOR;
	while (BIT(package.id_bits) < cpus)
		package.id_bits++;
	for (uint32_t i = 0; i < out->count; i++) {
		adjust(&out->leaves[i], &package);
		if (!is_topology(&out->leaves[i]))
			out->leaves[kept++] = out->leaves[i];
	}
	out->count = kept;
	if (vendor.eax >= LEAF_TOPOLOGY)
		TRY(add_topology(out, LEAF_TOPOLOGY, &package));
	if (vendor.eax >= LEAF_TOPOLOGY_2)
		TRY(add_topology(out, LEAF_TOPOLOGY_2, &package));
	return 0;
}

void cpuid_set_apic_id(struct cpuid *cpuid, uint32_t id)
{
	for (uint32_t i = 0; i < cpuid->count; i++) {
		struct kvm_cpuid_entry2 *const leaf = &cpuid->leaves[i];

		if (leaf->function == LEAF_FEATURES)
			set_field(&leaf->ebx, 24, 8, id);
		else if (is_topology(leaf))
			leaf->edx = id;
		else if (leaf->function == LEAF_AMD_TOPOLOGY)
			leaf->eax = leaf->ebx = id;
	}
}

uint64_t cpuid_xsave_features(const struct cpuid *cpuid)
{
	const struct kvm_cpuid_entry2 *const leaf = find(cpuid, LEAF_XSAVE);

	if (!(find(cpuid, LEAF_FEATURES)->ecx & FEATURES_ECX_XSAVE))
		return 0;
	return (uint64_t)leaf->edx << 32 | leaf->eax;
}

unsigned cpuid_address_bits(const struct cpuid *cpuid)
{
	const uint32_t bits = find(cpuid, LEAF_SIZES)->eax & 0xff;

	return bits ? bits : 36;
}
