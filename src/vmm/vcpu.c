#include "vmm/vcpu.h"

#include <signal.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/error.h"
#include "vmm/console.h"
#include "vmm/stop.h"
#include "vmm/x86/layout.h"
#include "vmm/x86/state.h"

enum {
	KEYBOARD_PORT = 0x64,
	KEYBOARD_RESET = 0xfe,
};

/* What firmware would have set. Linux avoids "rep movs" on Intel unless it is said to be fast. */
static int set_msrs(int fd)
{
	enum {
		MISC_ENABLE = 0x1a0,
		FAST_STRINGS = 1 << 0,
		NO_BRANCH_TRACE = 1 << 11,
		NO_EVENT_SAMPLING = 1 << 12,

		MTRR_DEFAULT_TYPE = 0x2ff,
		MTRRS_ENABLED = 1 << 11,
		WRITE_BACK = 6,
	};
	const struct msrs msrs = {
		2,
		.entries = {
			{ MISC_ENABLE, .data = FAST_STRINGS | NO_BRANCH_TRACE | NO_EVENT_SAMPLING },
			{ MTRR_DEFAULT_TYPE, .data = MTRRS_ENABLED | WRITE_BACK },
		},
	};

	return state_set_msrs(fd, &msrs);
}

/*
 * Linux sets XCR0 itself, but a KVM that runs in QEMU's emulator never learns of that, and the
 * guest would lose AVX. Anywhere else this changes nothing, so a refusal does no harm either.
 */
static void preset_xcr0(int fd, const struct cpuid *cpuid)
{
	const struct kvm_xcrs xcrs = { 1, .xcrs = { { .value = cpuid_xsave_features(cpuid) } } };

	ioctl(fd, KVM_SET_XCRS, &xcrs);
}

int vcpu_create(struct machine *machine, int kvm, unsigned id, struct cpuid *cpuid)
{
	struct vcpu *const vcpu = &machine->vcpus[id];
	const int size = ioctl(kvm, KVM_GET_VCPU_MMAP_SIZE, 0);

	*vcpu = (struct vcpu){ machine, id,
		               ioctl(machine->vm, KVM_CREATE_VCPU, (unsigned long)id) };
	if (size < 0 || vcpu->fd < 0)
		return fail_errno("create vCPU %u", id);
	vcpu->run = mmap(nullptr, (size_t)size, PROT_READ | PROT_WRITE, MAP_SHARED, vcpu->fd, 0);
	if (vcpu->run == MAP_FAILED)
		return fail_errno("map vCPU %u", id);
	cpuid_set_apic_id(cpuid, id);
	if (ioctl(vcpu->fd, KVM_SET_CPUID2, cpuid) < 0)
		return fail_errno("KVM_SET_CPUID2");
	preset_xcr0(vcpu->fd, cpuid);
	return set_msrs(vcpu->fd);
}

static uint8_t read_port(struct machine *machine, unsigned port)
{
	if (port - LAYOUT_SERIAL_PORT < SERIAL_PORTS)
		return serial_read(&machine->serial, port - LAYOUT_SERIAL_PORT);
	/* Linux waits for the keyboard controller to be idle before it resets. */
	return port == KEYBOARD_PORT ? 0 : UINT8_MAX;
}

static void write_port(struct machine *machine, unsigned port, uint8_t value)
{
	if (port == KEYBOARD_PORT && value == KEYBOARD_RESET)
		stop("the guest reset itself");
	if (port - LAYOUT_SERIAL_PORT < SERIAL_PORTS &&
	    serial_write(&machine->serial, port - LAYOUT_SERIAL_PORT, value) &&
	    console_put((char)value))
		stop("the guest powered itself off");
}

/* Every port is a byte wide, and a string instruction brings several accesses at once. */
static void access_ports(struct machine *machine, struct kvm_run *run)
{
	uint8_t *const data = (uint8_t *)run + run->io.data_offset;

	for (unsigned i = 0; i < run->io.count * run->io.size; i++) {
		const unsigned port = run->io.port + i % run->io.size;

		if (run->io.direction == KVM_EXIT_IO_IN)
			data[i] = read_port(machine, port);
		else
			write_port(machine, port, data[i]);
	}
}

/* Reads of a device never come here. Where there is nothing, a bus reads as ones. */
static void access_memory(struct machine *machine, struct kvm_run *run)
{
	const uint64_t offset = run->mmio.phys_addr - LAYOUT_DEVICES;
	uint32_t value;

	if (!run->mmio.is_write) {
		memset(run->mmio.data, UINT8_MAX, sizeof(run->mmio.data));
	} else if (offset / RAM_PAGE_SIZE < MACHINE_DEVICES && run->mmio.len == sizeof(value)) {
		memcpy(&value, run->mmio.data, sizeof(value));
		device_write(machine->devices[offset / RAM_PAGE_SIZE], offset % RAM_PAGE_SIZE,
		             value);
	}
}

static void handle_exit(const struct vcpu *vcpu)
{
	struct kvm_run *const run = vcpu->run;

	switch (run->exit_reason) {
	case KVM_EXIT_IO:
		access_ports(vcpu->machine, run);
		break;
	case KVM_EXIT_MMIO:
		access_memory(vcpu->machine, run);
		break;
	case KVM_EXIT_SHUTDOWN:
		stop("the guest crashed with a triple fault on vCPU %u", vcpu->id);
	case KVM_EXIT_FAIL_ENTRY:
		stop("the processor refused to enter the guest on vCPU %u, for reason %#llx",
		     vcpu->id, run->fail_entry.hardware_entry_failure_reason);
	case KVM_EXIT_INTERNAL_ERROR:
		stop("KVM cannot go on with vCPU %u: internal error %u", vcpu->id,
		     run->internal.suberror);
	default:
		stop("vCPU %u left the guest for the unexpected reason %u", vcpu->id,
		     run->exit_reason);
	}
}

void vcpu_run(void *context)
{
	struct vcpu *const vcpu = context;

	vcpu->thread = pthread_self();
	/* EAGAIN is how a processor that waited to be started wakes up. */
	for (;;) {
		if (ioctl(vcpu->fd, KVM_RUN, 0) == 0)
			handle_exit(vcpu);
		else if (errno != EINTR && errno != EAGAIN)
			stop("run vCPU %u: %s", vcpu->id, strerror(errno));
		else if (vcpu->run->immediate_exit)
			break;
	}
	sem_post(&vcpu->stopped);
	for (;;)
		pause();
}

static void interrupt(int)
{
}

/* KVM_RUN finishes an instruction that the VMM has emulated before it looks at immediate_exit. */
void vcpu_stop(struct vcpu *vcpu)
{
	sem_init(&vcpu->stopped, 0, 0);
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = interrupt }, nullptr);
	__atomic_store_n(&vcpu->run->immediate_exit, 1, __ATOMIC_SEQ_CST);
	pthread_kill(vcpu->thread, SIGUSR1);
	TEMP_FAILURE_RETRY(sem_wait(&vcpu->stopped));
}
