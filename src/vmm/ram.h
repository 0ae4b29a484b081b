/* The guest's memory: one mapping, which the guest sees in two parts around a hole for devices. */
#pragma once

#include <stdint.h>

#include "base/macro.h"

constexpr uint64_t RAM_HOLE_START = UINT64_C(3) << 30;
constexpr uint64_t RAM_HOLE_END = UINT64_C(4) << 30;

enum {
	RAM_PAGE_SIZE = 4096,
	RAM_HUGE_PAGE_SIZE = 2 << 20,
	RAM_REGIONS = 2,
};

struct ram {
	struct ram_region {
		uint64_t address, size; /* the second region is empty in a small guest */
		uint8_t *host;
	} regions[RAM_REGIONS];
};

/* `size` is a multiple of RAM_HUGE_PAGE_SIZE. The memory lasts as long as the process. */
[[nodiscard]] int ram_create(uint64_t size, struct ram *out);

/*
 * The only way from a guest's address to a pointer. Returns nullptr unless the whole range is RAM.
 * The guest can change those bytes at any moment: copy them once, and then check the copy.
 */
[[nodiscard]] void *ram_at(const struct ram *ram, uint64_t address, uint64_t size);

/* Gives the whole pages in a range from ram_at() back to the host. */
void ram_discard(void *start, size_t size);

/* The second region follows the first in the VMM's own address space. */
static inline uint64_t ram_size(const struct ram *ram)
{
	return ram->regions[0].size + ram->regions[1].size;
}

static inline uint64_t round_up(uint64_t value, uint64_t unit)
{
	return (value + unit - 1) / unit * unit;
}
