#include "vmm/x86/boot.h"

#include <asm/bootparam.h>
#include <asm/e820.h>
#include <asm/processor-flags.h>
#include <linux/kvm.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/random.h>

#include "base/error.h"
#include "vmm/x86/layout.h"

static const char *const parameters[] = {
	/* A character is two VM exits. Unless "quiet" is first, the early console gets it all. */
	"quiet console=ttyS0 earlyprintk=ttyS0 8250.skip_txen_test=1",
	/* A broken kernel resets at once, through a port that the VMM watches. */
	"oops=panic panic=-1 reboot=k",
	/* KVM keeps the counters in step, and checking that takes milliseconds a processor. */
	"tsc=reliable",
	/* Mounts, cgroups and namespaces wait for grace periods, otherwise of whole ticks. */
	"rcupdate.rcu_expedited=1",
	/* Every device reaches all memory. */
	"swiotlb=noforce",
	/* Do not rewrite the kernel's text for a single processor. */
	"noreplace-smp",
};

static uint32_t write_command_line(const struct ram *ram, unsigned devices, const char *argument)
{
	char *const start = ram_at(ram, LAYOUT_COMMAND_LINE, RAM_PAGE_SIZE), *at = start;

	FOREACH_IN_TABLE (parameter, parameters)
		at += sprintf(at, "%s ", *parameter);
	for (unsigned i = 0; i < devices; i++)
		at += sprintf(at, "virtio_mmio.device=4K@%#x:%u ",
		              LAYOUT_DEVICES + i * RAM_PAGE_SIZE, LAYOUT_FIRST_DEVICE_IRQ + i);
	at += sprintf(at, "-- %s", argument);
	return (uint32_t)(at - start);
}

/* So that the guest's generator is ready from the start, whatever the processor offers. */
static int write_random_seed(const struct ram *ram)
{
	enum {
		TYPE = 9, /* SETUP_RNG_SEED, which older headers lack */
		SIZE = 32
	};
	struct setup_data *const seed = ram_at(ram, LAYOUT_RANDOM_SEED, sizeof(*seed) + SIZE);

	*seed = (struct setup_data){ .type = TYPE, .len = SIZE };
	return getrandom(seed->data, SIZE, 0) == SIZE ? 0 : fail_errno("seed the guest");
}

static void add_ram(struct boot_params *params, uint64_t start, uint64_t end)
{
	if (start < end)
		params->e820_table[params->e820_entries++] =
			(struct boot_e820_entry){ start, end - start, E820_RAM };
}

static void write_boot_params(const struct ram *ram, const struct image *image, unsigned devices)
{
	struct boot_params *const params = ram_at(ram, LAYOUT_BOOT_PARAMS, sizeof(*params));

	params->hdr = (struct setup_header){
		.boot_flag = 0xaa55,
		.header = 0x53726448, /* "HdrS" */
		.version = 0x20c,
		.type_of_loader = 0xff, /* one without a number */
		.loadflags = LOADED_HIGH,
		.ramdisk_image = (uint32_t)image->initramfs,
		.ramdisk_size = (uint32_t)image->initramfs_size,
		.cmd_line_ptr = LAYOUT_COMMAND_LINE,
		.cmdline_size = write_command_line(ram, devices, image->argument),
		.kernel_alignment = RAM_HUGE_PAGE_SIZE,
		.setup_data = LAYOUT_RANDOM_SEED,
	};
	add_ram(params, 0, LAYOUT_LOW_END);
	add_ram(params, LAYOUT_HIGH_START, ram->regions[0].size);
	add_ram(params, RAM_HOLE_END, RAM_HOLE_END + ram->regions[1].size);
}

static void write_page_tables(const struct ram *ram)
{
	enum {
		ENTRIES = RAM_PAGE_SIZE / sizeof(uint64_t),
		PRESENT_WRITABLE = 3,
		HUGE = 1 << 7
	};
	uint64_t (*const tables)[ENTRIES] = ram_at(ram, LAYOUT_PAGE_TABLES, 3 * sizeof(*tables));

	tables[0][0] = (LAYOUT_PAGE_TABLES + RAM_PAGE_SIZE) | PRESENT_WRITABLE;
	tables[1][0] = (LAYOUT_PAGE_TABLES + 2 * RAM_PAGE_SIZE) | PRESENT_WRITABLE;
	for (uint64_t i = 0; i < ENTRIES; i++)
		tables[2][i] = i * RAM_HUGE_PAGE_SIZE | HUGE | PRESENT_WRITABLE;
}

/* The protocol fixes the two selectors. Intel enters long mode only with a 64-bit busy TSS. */
static int enter_long_mode(const struct ram *ram, int vcpu)
{
	enum {
		EFER_LONG_MODE_ENABLED = 1 << 8,
		EFER_LONG_MODE_ACTIVE = 1 << 10
	};
	static const uint64_t gdt[] = { 0, 0, 0x00af9b000000ffff, 0x00cf93000000ffff };
	const struct kvm_segment code = { 0, UINT32_MAX, 0x10, 0xb, 1, .s = 1, .l = 1, .g = 1 };
	const struct kvm_segment data = { 0, UINT32_MAX, 0x18, 0x3, 1, .db = 1, .s = 1, .g = 1 };
	struct kvm_sregs state;

	memcpy(ram_at(ram, LAYOUT_GDT, sizeof(gdt)), gdt, sizeof(gdt));
	write_page_tables(ram);
	if (ioctl(vcpu, KVM_GET_SREGS, &state) < 0)
		return fail_errno("KVM_GET_SREGS");
	state.gdt = (struct kvm_dtable){ LAYOUT_GDT, sizeof(gdt) - 1 };
	state.idt = (struct kvm_dtable){};
	state.cs = code;
	state.ds = state.es = state.fs = state.gs = state.ss = data;
	state.tr = (struct kvm_segment){ .limit = 0x67, .type = 0xb, .present = 1 };
	state.cr0 = X86_CR0_PE | X86_CR0_ET | X86_CR0_NE | X86_CR0_PG;
	state.cr3 = LAYOUT_PAGE_TABLES;
	state.cr4 = X86_CR4_PAE;
	state.efer = EFER_LONG_MODE_ENABLED | EFER_LONG_MODE_ACTIVE;
	return ioctl(vcpu, KVM_SET_SREGS, &state) < 0 ? fail_errno("KVM_SET_SREGS") : 0;
}

int boot_prepare(const struct ram *ram, const struct image *image, unsigned devices, int first_vcpu)
{
	const struct kvm_regs registers = {
		.rip = image->entry,
		.rsi = LAYOUT_BOOT_PARAMS,
		.rflags = X86_EFLAGS_FIXED,
	};

	write_boot_params(ram, image, devices);
	TRY(write_random_seed(ram));
	TRY(enter_long_mode(ram, first_vcpu));
	return ioctl(first_vcpu, KVM_SET_REGS, &registers) < 0 ? fail_errno("KVM_SET_REGS") : 0;
}
