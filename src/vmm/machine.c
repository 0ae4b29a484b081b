#include "vmm/machine.h"

#include <linux/kvm.h>
#include <linux/virtio_mmio.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include "base/error.h"
#include "base/fd.h"
#include "vmm/stop.h"
#include "vmm/thread.h"
#include "vmm/vcpu.h"
#include "vmm/virtio/balloon.h"
#include "vmm/virtio/entropy.h"
#include "vmm/x86/boot.h"
#include "vmm/x86/layout.h"
#include "vmm/x86/mptable.h"

#define VM_IOCTL(machine, request, argument)                                                       \
	(ioctl((machine)->vm, (request), (argument)) < 0 ? fail_errno(#request) : 0)

enum {
	DEVICE_PAGES_SIZE = MACHINE_DEVICES * RAM_PAGE_SIZE
};

static int create_devices(struct machine *machine)
{
	uint8_t (*const pages)[RAM_PAGE_SIZE] =
		mmap(nullptr, DEVICE_PAGES_SIZE, PROT_READ | PROT_WRITE,
	             MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct device *const devices[MACHINE_DEVICES] = {
		&machine->fs.device, &machine->net.device, &machine->vsock.device,
		&machine->entropy,   &machine->balloon,
	};

	if (pages == MAP_FAILED)
		return fail_errno("allocate the devices' registers");
	for (size_t i = 0; i < MACHINE_DEVICES; i++)
		machine->devices[i] = devices[i];
	TRY(fs_device_init(&machine->fs, &machine->ram, pages[0]));
	TRY(net_device_init(&machine->net, &machine->ram, pages[1]));
	TRY(vsock_device_init(&machine->vsock, &machine->ram, pages[2]));
	TRY(device_init(&machine->entropy, &entropy_type, &machine->ram, pages[3]));
	return device_init(&machine->balloon, &balloon_type, &machine->ram, pages[4]);
}

static int map_memory(struct machine *machine)
{
	const struct kvm_userspace_memory_region registers = {
		RAM_REGIONS,
		KVM_MEM_READONLY,
		LAYOUT_DEVICES,
		DEVICE_PAGES_SIZE,
		(uintptr_t)machine->devices[0]->page,
	};

	for (uint32_t slot = 0; slot < RAM_REGIONS; slot++) {
		const struct ram_region *const region = &machine->ram.regions[slot];
		const struct kvm_userspace_memory_region memory = {
			slot, 0, region->address, region->size, (uintptr_t)region->host,
		};

		if (region->size > 0)
			TRY(VM_IOCTL(machine, KVM_SET_USER_MEMORY_REGION, &memory));
	}
	return VM_IOCTL(machine, KVM_SET_USER_MEMORY_REGION, &registers);
}

/* The two writes of a device at work stay in the kernel. Nobody reads `ignored`. */
static int connect_device(struct machine *machine, uint32_t index, int ignored)
{
	struct device *const device = machine->devices[index];
	const uint64_t page = LAYOUT_DEVICES + index * RAM_PAGE_SIZE;
	const struct kvm_ioeventfd notification = {
		.addr = page + VIRTIO_MMIO_QUEUE_NOTIFY,
		.len = sizeof(uint32_t),
		.fd = device->notify,
	};
	const struct kvm_ioeventfd acknowledgement = {
		.addr = page + VIRTIO_MMIO_INTERRUPT_ACK,
		.len = sizeof(uint32_t),
		.flags = KVM_IOEVENTFD_FLAG_DATAMATCH,
		.datamatch = VIRTIO_MMIO_INT_VRING,
		.fd = ignored,
	};

	device->interrupt = (struct interrupt){ machine->vm, LAYOUT_FIRST_DEVICE_IRQ + index };
	TRY(VM_IOCTL(machine, KVM_IOEVENTFD, &notification));
	return VM_IOCTL(machine, KVM_IOEVENTFD, &acknowledgement);
}

static int connect_devices(struct machine *machine)
{
	/* KVM keeps its own reference. */
	autoclose int ignored = eventfd(0, EFD_CLOEXEC);

	if (ignored < 0)
		return fail_errno("eventfd");
	for (uint32_t index = 0; index < MACHINE_DEVICES; index++)
		TRY(connect_device(machine, index, ignored));
	machine->serial =
		(struct serial){ PTHREAD_MUTEX_INITIALIZER, { machine->vm, LAYOUT_SERIAL_IRQ } };
	return 0;
}

/*
 * A change to the memory slots waits for a grace period, which is slow once the interrupt
 * controllers have started one, so the slots come first. The processors must come last.
 */
static int create_vm(struct machine *machine, int kvm)
{
	const uint64_t identity_map = LAYOUT_IDENTITY_MAP;

	machine->vm = (int)TEMP_FAILURE_RETRY(ioctl(kvm, KVM_CREATE_VM, 0));
	if (machine->vm < 0)
		return fail_errno("create a VM (is another hypervisor running?)");
	TRY(map_memory(machine));
	TRY(VM_IOCTL(machine, KVM_SET_IDENTITY_MAP_ADDR, &identity_map));
	TRY(VM_IOCTL(machine, KVM_SET_TSS_ADDR, (unsigned long)LAYOUT_TSS));
	TRY(VM_IOCTL(machine, KVM_CREATE_IRQCHIP, 0));
	return connect_devices(machine);
}

static int create_vcpus(struct machine *machine, int kvm)
{
	const struct ram_region *const high = &machine->ram.regions[1];
	struct cpuid cpuid;

	TRY(cpuid_create(kvm, machine->cpus, &cpuid));
	if ((high->address + high->size - 1) >> cpuid_address_bits(&cpuid))
		return fail(ERANGE,
		            "this processor's %u address bits do not reach that much memory",
		            cpuid_address_bits(&cpuid));
	for (unsigned id = 0; id < machine->cpus; id++)
		TRY(vcpu_create(machine, kvm, id, &cpuid));
	return 0;
}

int machine_create(struct machine *machine, int kvm, unsigned cpus)
{
	machine->cpus = cpus;
	TRY(create_devices(machine));
	TRY(create_vm(machine, kvm));
	return create_vcpus(machine, kvm);
}

struct loader {
	const struct ram *ram;
	const struct machine_shape *shape;
	struct image image;
};

static void *load(void *argument)
{
	struct loader *const loader = argument;

	or_stop(image_load(loader->ram, loader->shape->kernel, loader->shape->init,
	                   &loader->image));
	return nullptr;
}

int machine_create_to_boot(struct machine *machine, int kvm, const struct machine_shape *shape,
                           const char *argument)
{
	struct loader loader = { &machine->ram, shape };
	pthread_t loading;
	int result;

	/* Making a VM is mostly waiting for grace periods, so the kernel is read meanwhile. */
	errno = pthread_create(&loading, nullptr, load, &loader);
	if (errno != 0)
		return fail_errno("start a thread");
	result = machine_create(machine, kvm, shape->cpus);
	pthread_join(loading, nullptr);
	TRY(result);
	mptable_write(&machine->ram, machine->cpus);
	loader.image.argument = argument;
	return boot_prepare(&machine->ram, &loader.image, MACHINE_DEVICES, machine->vcpus[0].fd);
}

static void run_device(void *context)
{
	struct device *const device = context;
	const char *fault;

	do
		fault = device_serve(device, -1);
	while (!fault);
	stop("the guest misused its %s device: %s", device->type->name, fault);
}

int machine_add_threads(struct machine *machine)
{
	FOREACH_IN_TABLE (device, machine->devices)
		TRY(thread_add((*device)->type->name, run_device, *device));
	for (unsigned id = 0; id < machine->cpus; id++)
		TRY(thread_add("vcpu", vcpu_run, &machine->vcpus[id]));
	return 0;
}
