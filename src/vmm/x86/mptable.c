#include "vmm/x86/mptable.h"

#include <string.h>

#include "vmm/control.h"
#include "vmm/x86/layout.h"

enum {
	REVISION = 4,
	ENABLED = 1 << 0,
	BOOTS = 1 << 1,
	LOCAL_APIC_VERSION = 0x14,
	IOAPIC_VERSION = 0x11,
	IOAPIC_ID = 0, /* as KVM resets it */
	ALL_PROCESSORS = 0xff,
};

enum entry_type {
	PROCESSOR,
	BUS,
	IOAPIC,
	IO_INTERRUPT,
	LOCAL_INTERRUPT
};

enum interrupt_kind {
	VECTORED = 0,
	NMI = 1,
	FROM_PIC = 3
};

struct pointer {
	[[gnu::nonstring]] char signature[4];
	uint32_t table;
	uint8_t paragraphs, revision, checksum, features[5];
};

struct header {
	[[gnu::nonstring]] char signature[4];
	uint16_t size;
	uint8_t revision, checksum;
	[[gnu::nonstring]] char maker[8], product[12];
	uint32_t maker_table;
	uint16_t maker_table_size, entry_count;
	uint32_t local_apic, extension;
};

struct processor {
	uint8_t type, apic_id, apic_version, flags;
	uint32_t signature, features, reserved[2];
};

struct bus {
	uint8_t type, id;
	[[gnu::nonstring]] char name[6];
};

struct ioapic {
	uint8_t type, id, version, flags;
	uint32_t address;
};

/* Flags of 0 mean as usual on the bus, which for ISA is a rising edge. */
struct interrupt {
	uint8_t type, kind;
	uint16_t flags;
	uint8_t bus, irq, apic_id, pin;
};

static_assert(VMM_MAX_CPUS * sizeof(struct processor) < RAM_PAGE_SIZE / 2, "the table fits a page");

static uint8_t checksum(const void *data, size_t size)
{
	unsigned sum = 0;

	for (size_t i = 0; i < size; i++)
		sum += ((const uint8_t *)data)[i];
	return (uint8_t)-sum;
}

static void add(struct header *header, const void *entry, size_t size)
{
	memcpy((uint8_t *)header + header->size, entry, size);
	header->size = (uint16_t)(header->size + size);
	header->entry_count++;
}
#define ADD(header, type, ...) add((header), &(type){ __VA_ARGS__ }, sizeof(type))

void mptable_write(const struct ram *ram, unsigned cpus)
{
	struct pointer *const pointer = ram_at(ram, LAYOUT_MP_POINTER, sizeof(*pointer));
	struct header *const header = ram_at(ram, LAYOUT_MP_TABLE, RAM_PAGE_SIZE);

	*pointer = (struct pointer){ "_MP_", LAYOUT_MP_TABLE, 1, REVISION };
	pointer->checksum = checksum(pointer, sizeof(*pointer));

	*header = (struct header){ "PCMP",
		                   sizeof(*header),
		                   REVISION,
		                   .maker = "AGENTBOX",
		                   .product = "MICROVM     ",
		                   .local_apic = LAYOUT_LOCAL_APIC };
	for (unsigned id = 0; id < cpus; id++)
		ADD(header, struct processor, PROCESSOR, (uint8_t)id, LOCAL_APIC_VERSION,
		    id == 0 ? ENABLED | BOOTS : ENABLED);
	ADD(header, struct bus, BUS, 0, "ISA   ");
	ADD(header, struct ioapic, IOAPIC, IOAPIC_ID, IOAPIC_VERSION, ENABLED, LAYOUT_IOAPIC);
	for (uint8_t irq = LAYOUT_SERIAL_IRQ; irq < (uint8_t)LAYOUT_ISA_IRQS; irq++)
		ADD(header, struct interrupt, IO_INTERRUPT, VECTORED, 0, 0, irq, IOAPIC_ID, irq);
	ADD(header, struct interrupt, LOCAL_INTERRUPT, FROM_PIC, 0, 0, 0, 0, 0);
	ADD(header, struct interrupt, LOCAL_INTERRUPT, NMI, 0, 0, 0, ALL_PROCESSORS, 1);
	header->checksum = checksum(header, header->size);
}
