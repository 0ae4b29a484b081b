/* Linux's 64-bit boot protocol (Documentation/arch/x86/boot.rst), with no firmware. */
#pragma once

#include "vmm/image.h"

/* Describes the machine in its memory, and points the first processor at the kernel. */
[[nodiscard]] int boot_prepare(const struct ram *ram, const struct image *image, unsigned devices,
                               int first_vcpu);
