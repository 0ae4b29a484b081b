/*
 * The virtual machine: memory, processors, KVM's interrupt controllers, a serial port and five
 * virtio devices. It has no PIT, clock chip, PCI or ACPI. It lasts as long as the process.
 */
#pragma once

#include <semaphore.h>

#include "vmm/control.h"
#include "vmm/virtio/fs.h"
#include "vmm/virtio/net.h"
#include "vmm/virtio/vsock.h"
#include "vmm/x86/serial.h"

enum {
	MACHINE_DEVICES = 5
};

struct machine_shape {
	const char *kernel, *init;
	unsigned cpus;
	uint64_t memory;
};

struct machine {
	int vm;
	struct ram ram;

	struct vcpu {
		struct machine *machine;
		unsigned id;
		int fd;
		struct kvm_run *run;
		_Atomic pthread_t thread;
		sem_t stopped;
	} vcpus[VMM_MAX_CPUS];
	unsigned cpus;

	struct serial serial;
	struct fs_device fs;
	struct net_device net;
	struct vsock_device vsock;
	struct device entropy, balloon;
	struct device *devices[MACHINE_DEVICES]; /* in the order of their pages and interrupts */
};

/* Makes a machine around the memory in `machine->ram`, with nothing for it to run. */
[[nodiscard]] int machine_create(struct machine *machine, int kvm, unsigned cpus);

/* The same, with a kernel that is ready to boot. `argument` is for its init. */
[[nodiscard]] int machine_create_to_boot(struct machine *machine, int kvm,
                                         const struct machine_shape *shape, const char *argument);

/* Adds a thread for each device and each processor. */
[[nodiscard]] int machine_add_threads(struct machine *machine);
