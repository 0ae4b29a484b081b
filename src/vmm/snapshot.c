#include "vmm/snapshot.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/error.h"
#include "vmm/vcpu.h"

enum {
	STATE_SIZE = VMM_TEMPLATE_MEMORY_OFFSET - VMM_TEMPLATE_LABEL_SIZE,
	COLLAPSE = 25, /* MADV_COLLAPSE, which older headers lack */
};

static_assert(sizeof(struct snapshot) + VMM_MAX_CPUS * sizeof(struct vcpu_state) <= STATE_SIZE,
              "the largest machine's state fits");

static int map_extent(int file, const struct ram *ram, struct extent extent, int sharing)
{
	uint8_t *const place = ram->regions[0].host + extent.start;

	if (mmap(place, extent.size, PROT_READ | PROT_WRITE, sharing | MAP_FIXED | MAP_NORESERVE,
	         file, (off_t)(VMM_TEMPLATE_MEMORY_OFFSET + extent.start)) == MAP_FAILED)
		return fail_errno("map the template's memory");
	(void)madvise(place, extent.size, MADV_DONTDUMP);
	return 0;
}

int snapshot_create(int file, const struct ram *ram, unsigned cpus, struct snapshot **out)
{
	struct snapshot *snapshot;

	if (ftruncate(file, (off_t)(VMM_TEMPLATE_MEMORY_OFFSET + ram_size(ram))) < 0)
		return fail_errno("size the template");
	snapshot = mmap(nullptr, STATE_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, file,
	                VMM_TEMPLATE_LABEL_SIZE);
	if (snapshot == MAP_FAILED)
		return fail_errno("map the template");
	snapshot->memory = ram_size(ram);
	snapshot->cpus = cpus;
	*out = snapshot;
	return map_extent(file, ram, (struct extent){ 0, snapshot->memory }, MAP_SHARED);
}

static int add_huge_page(struct snapshot *snapshot, uint64_t start)
{
	struct extent *next = &snapshot->extents[snapshot->extent_count];

	if (snapshot->extent_count > 0 && next[-1].start + next[-1].size == start) {
		next[-1].size += RAM_HUGE_PAGE_SIZE;
		return 0;
	}
	if (snapshot->extent_count == SNAPSHOT_MAX_EXTENTS)
		return fail(E2BIG, "the guest's memory is too scattered to save");
	*next = (struct extent){ start, RAM_HUGE_PAGE_SIZE };
	snapshot->extent_count++;
	return 0;
}

/* A fault in a hole would take space in the file, even through a private mapping. */
static int find_extents(struct snapshot *snapshot, int file, const struct ram *ram)
{
	off_t at = VMM_TEMPLATE_MEMORY_OFFSET;

	while ((at = lseek(file, at, SEEK_DATA)) >= 0) {
		at -= at % RAM_HUGE_PAGE_SIZE;
		if (fallocate(file, 0, at, RAM_HUGE_PAGE_SIZE) < 0)
			return fail_errno("fill the template");
		/* Where the host can, a clone then maps all that it only reads with one fault. */
		(void)madvise(ram->regions[0].host + at - VMM_TEMPLATE_MEMORY_OFFSET,
		              RAM_HUGE_PAGE_SIZE, COLLAPSE);
		TRY(add_huge_page(snapshot, (uint64_t)at - VMM_TEMPLATE_MEMORY_OFFSET));
		at += RAM_HUGE_PAGE_SIZE;
	}
	return errno == ENXIO ? 0 : fail_errno("find the template's memory");
}

static int restore_kvm(const struct snapshot *snapshot, const struct machine *machine)
{
	TRY(vcpu_state_unsettle_tsc(machine->vcpus[0].fd));
	for (unsigned id = 0; id < machine->cpus; id++)
		TRY(vcpu_state_restore(machine->vcpus[id].fd, &snapshot->vcpus[id]));
	return vm_state_restore(machine->vm, &snapshot->vm);
}

int snapshot_save(struct snapshot *snapshot, int file, struct machine *machine)
{
	for (unsigned id = 0; id < machine->cpus; id++)
		vcpu_stop(&machine->vcpus[id]);
	for (size_t i = 0; i < MACHINE_DEVICES; i++)
		device_save(machine->devices[i], &snapshot->devices[i]);
	snapshot->serial = machine->serial.registers;
	snapshot->waiting_port = machine->vsock.waiting_port;
	for (unsigned id = 0; id < machine->cpus; id++)
		TRY(vcpu_state_save(machine->vcpus[id].fd, &snapshot->vcpus[id]));
	TRY(vm_state_save(machine->vm, &snapshot->vm));
	/* If KVM will not take its own state back, it is better to have no template. */
	TRY(restore_kvm(snapshot, machine));
	return find_extents(snapshot, file, &machine->ram);
}

int snapshot_open(int file, const struct ram *ram, unsigned cpus, const struct snapshot **out)
{
	const struct snapshot *const snapshot =
		mmap(nullptr, STATE_SIZE, PROT_READ, MAP_PRIVATE, file, VMM_TEMPLATE_LABEL_SIZE);
	const uint64_t memory = ram_size(ram);

	if (snapshot == MAP_FAILED)
		return fail_errno("map the template");
	if (snapshot->memory != memory || snapshot->cpus != cpus ||
	    snapshot->extent_count > SNAPSHOT_MAX_EXTENTS)
		return fail(EINVAL, "the template is of another machine");
	for (uint32_t i = 0; i < snapshot->extent_count; i++) {
		const struct extent extent = snapshot->extents[i];

		if (extent.start > memory || extent.size > memory - extent.start)
			return fail(EINVAL, "the template has memory outside its machine");
		TRY(map_extent(file, ram, extent, MAP_PRIVATE));
	}
	*out = snapshot;
	return 0;
}

int snapshot_restore(const struct snapshot *snapshot, struct machine *machine)
{
	TRY(restore_kvm(snapshot, machine));
	for (size_t i = 0; i < MACHINE_DEVICES; i++)
		device_restore(machine->devices[i], &snapshot->devices[i]);
	machine->serial.registers = snapshot->serial;
	vsock_device_resume(&machine->vsock, snapshot->waiting_port);
	munmap((void *)snapshot, STATE_SIZE);
	return vsock_device_greet(&machine->vsock);
}
