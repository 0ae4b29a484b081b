/* Puts the guest's two programs into its memory. */
#pragma once

#include "vmm/ram.h"

struct image {
	uint64_t entry; /* the kernel's 64-bit entry point, as a physical address */
	uint64_t initramfs, initramfs_size;
	const char *argument; /* for the init */
};

/* `kernel` is an uncompressed vmlinux. `init` becomes /init of an initramfs that follows it. */
[[nodiscard]] int image_load(const struct ram *ram, const char *kernel, const char *init,
                             struct image *out);
