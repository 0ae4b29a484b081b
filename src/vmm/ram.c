#include "vmm/ram.h"

#include <inttypes.h>
#include <sys/mman.h>
#include <sys/param.h>

#include "base/error.h"

int ram_create(uint64_t size, struct ram *out)
{
	/* The slack aligns the memory for huge pages, and leaves a guard at either end. */
	uint8_t *const reserved = mmap(nullptr, size + 2 * (size_t)RAM_HUGE_PAGE_SIZE, PROT_NONE,
	                               MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	const uint64_t low = MIN(size, RAM_HOLE_START);
	uint8_t *start;

	if (reserved == MAP_FAILED)
		return fail_errno("reserve %" PRIu64 " bytes for the guest", size);
	start = reserved + RAM_HUGE_PAGE_SIZE - (uintptr_t)reserved % RAM_HUGE_PAGE_SIZE;
	if (mprotect(start, size, PROT_READ | PROT_WRITE) < 0)
		return fail_errno("allocate %" PRIu64 " bytes for the guest", size);
	/* Each first touch of a page is a VM exit. A host without huge pages is only slower. */
	(void)madvise(start, size, MADV_HUGEPAGE);
	(void)madvise(start, size, MADV_DONTDUMP);
	*out = (struct ram){ { { 0, low, start }, { RAM_HOLE_END, size - low, start + low } } };
	return 0;
}

void *ram_at(const struct ram *ram, uint64_t address, uint64_t size)
{
	FOREACH_IN_TABLE (region, ram->regions) {
		const uint64_t offset = address - region->address;

		if (address >= region->address && offset < region->size &&
		    size <= region->size - offset)
			return region->host + offset;
	}
	return nullptr;
}

void ram_discard(void *start, size_t size)
{
	const size_t skipped = -(uintptr_t)start % RAM_PAGE_SIZE;

	if (size >= skipped + RAM_PAGE_SIZE)
		(void)madvise((uint8_t *)start + skipped,
		              (size - skipped) / RAM_PAGE_SIZE * RAM_PAGE_SIZE, MADV_DONTNEED);
}
