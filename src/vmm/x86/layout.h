/* Where things are in the guest's physical address space, and on its interrupt lines. */
#pragma once

#include <stdint.h>

enum {
	/* Linux maps memory anew for every 16 bytes that it searches for this, and starts here. */
	LAYOUT_MP_POINTER = 0,
	LAYOUT_GDT = 0x1000,
	LAYOUT_BOOT_PARAMS = 0x2000,
	LAYOUT_COMMAND_LINE = 0x3000,
	LAYOUT_RANDOM_SEED = 0x4000,
	LAYOUT_PAGE_TABLES = 0x5000, /* three pages, which map the first GiB */
	LAYOUT_LOW_END = 0x9f000,    /* from here to LAYOUT_HIGH_START is not the kernel's */
	LAYOUT_MP_TABLE = 0x9f000,
	LAYOUT_HIGH_START = 0x100000,
	LAYOUT_MAPPED_END = 1 << 30,

	LAYOUT_SERIAL_PORT = 0x3f8,
	LAYOUT_SERIAL_IRQ = 4,
	LAYOUT_FIRST_DEVICE_IRQ = 5,
	LAYOUT_ISA_IRQS = 16,
};

/* In the hole in RAM. */
constexpr uint32_t LAYOUT_DEVICES = 0xd0000000; /* a page each */
constexpr uint32_t LAYOUT_IOAPIC = 0xfec00000;
constexpr uint32_t LAYOUT_LOCAL_APIC = 0xfee00000;
constexpr uint32_t LAYOUT_IDENTITY_MAP = 0xfffbc000; /* a page, for KVM on Intel */
constexpr uint32_t LAYOUT_TSS = 0xfffbd000;          /* three more */
