/* Plays a guest's virtio driver in one thread, with no KVM. A process has one guest. */
#pragma once

#include <linux/virtio_config.h>
#include <linux/virtio_mmio.h>

#include "vmm/virtio/device.h"

#define DRIVER_RING_FEATURES (FEATURE(VIRTIO_F_VERSION_1) | FEATURE(VIRTIO_RING_F_EVENT_IDX))

enum {
	DRIVER_QUEUE_SIZE = 8,
	DRIVER_BUFFER_SIZE = 16 << 10, /* each descriptor has a buffer of its own */
	DRIVER_RAM_SIZE = 1 << 20,
};

struct driver_queue {
	struct vring ring;
	uint16_t seen; /* entries of the used ring */
};

/* The memory is from malloc(), so that the sanitizer sees both its ends. */
extern struct driver {
	struct ram ram;
	uint32_t page[RAM_PAGE_SIZE / sizeof(uint32_t)];
	struct device *device;
	struct driver_queue queues[DEVICE_MAX_QUEUES];
} driver;

/* Gives the guest its memory, or clears it. Call it before the device's init function. */
void driver_prepare(void);

/* Resets the device and sets it up, but for the last step, which is driver_start(). */
void driver_configure(struct device *device, uint64_t features);
void driver_start(void);

/* Closes what device_init() opened. */
void driver_finish(void);

uint32_t driver_read(size_t offset);
void driver_write(size_t offset, uint32_t value);

uint8_t *driver_buffer(unsigned queue, unsigned descriptor);
uint64_t driver_address(const void *pointer);

/* Makes the chain at `head` available, whatever its descriptors say. */
void driver_offer(unsigned queue, uint16_t head);

/* Offers the next descriptor's buffer: filled with `data`, or writable if that is nullptr. */
void driver_add(unsigned queue, const void *data, size_t size);

/* Whether driver_add() may be called. The devices complete their requests in order. */
bool driver_has_room(unsigned queue);

/* The buffer of the next completed request, or nullptr. */
uint8_t *driver_take(unsigned index, size_t *written);

/* Notifies the device and gives it a turn. Returns its fault, if any. */
const char *driver_notify(void);

/* Whether there was an interrupt since the last call. */
bool driver_was_interrupted(void);
