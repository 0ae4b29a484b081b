/*
 * A template: a machine that has booted and has served nobody, in a file.
 *
 * The VMM that makes one runs the guest in a shared mapping of that file, so its memory needs no
 * copying and what the guest never touched stays a hole. A clone maps the rest privately.
 */
#pragma once

#include "vmm/machine.h"
#include "vmm/x86/state.h"

enum {
	SNAPSHOT_MAX_EXTENTS = 256
};

/* It lies in the file between the label and the memory. */
struct snapshot {
	uint64_t memory;
	uint32_t cpus, extent_count;
	struct extent {
		uint64_t start, size;
	} extents[SNAPSHOT_MAX_EXTENTS]; /* of the memory, in whole huge pages */

	struct vm_state vm;
	struct serial_registers serial;
	struct device_state devices[MACHINE_DEVICES];
	uint32_t waiting_port; /* on which the guest's init waits for its greeting */
	struct vcpu_state vcpus[];
};

/* Sizes the empty `file`, and puts it behind `ram`. */
[[nodiscard]] int snapshot_create(int file, const struct ram *ram, unsigned cpus,
                                  struct snapshot **out);

/* Stops the machine for good. */
[[nodiscard]] int snapshot_save(struct snapshot *snapshot, int file, struct machine *machine);

/* Maps the saved memory into `ram`. Nothing that it keeps can write to the file. */
[[nodiscard]] int snapshot_open(int file, const struct ram *ram, unsigned cpus,
                                const struct snapshot **out);

/* Into a new machine, whose threads have not started. Frees the snapshot. */
[[nodiscard]] int snapshot_restore(const struct snapshot *snapshot, struct machine *machine);
