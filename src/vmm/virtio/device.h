/*
 * A virtio device on the MMIO transport (virtio 1.2, section 4.2). It knows nothing of KVM, and is
 * notified through an eventfd.
 *
 * No register has a side effect when read, so the device keeps them all up to date in a page that
 * the guest maps read-only. Reads cost no VM exit, and only writes arrive here.
 *
 * Each device has one thread, which calls device_serve(). Everything in a device, its type's own
 * state included, is guarded by `lock`, which device_write() and device_serve() take.
 */
#pragma once

#include <pthread.h>

#include "vmm/interrupt.h"
#include "vmm/virtio/queue.h"

#define FEATURE(bit) (UINT64_C(1) << (bit))

enum {
	DEVICE_MAX_QUEUES = 3
};

struct device;

struct device_type {
	const char *name;
	uint32_t id;
	uint64_t features; /* besides those of the transport and the rings */
	uint16_t queue_count, queue_size;

	/* Does whatever the queues and descriptors allow. Only called while the driver is ready. */
	void (*serve)(struct device *device);
	/* Optional. A descriptor from device_watch() has changed; it may be gone by now. */
	void (*notice)(struct device *device, uint32_t token, uint32_t events);
	/* Optional. The driver has become ready, or has reset the device. */
	void (*start)(struct device *device);
	void (*reset)(struct device *device);
};

/* All that the driver has written. */
struct device_registers {
	uint32_t status, interrupt_status;
	uint32_t device_features_half, driver_features_half, selected_queue;
	uint64_t features;
	struct virtqueue_layout layouts[DEVICE_MAX_QUEUES];
};

/* A type's own structure starts with this one. */
struct device {
	const struct device_type *type;
	const struct ram *ram;
	uint32_t *page; /* what the guest reads */
	int notify, epoll;
	struct interrupt interrupt;
	pthread_mutex_t lock;

	struct device_registers registers;
	bool running;
	struct virtqueue queues[DEVICE_MAX_QUEUES];
};

/* All that there is to a device that has no connection to the host. */
struct device_state {
	struct device_registers registers;
	struct {
		uint16_t available, used;
	} positions[DEVICE_MAX_QUEUES];
};

/* `page` is RAM_PAGE_SIZE zeroed bytes. */
[[nodiscard]] int device_init(struct device *device, const struct device_type *type,
                              const struct ram *ram, void *page);

/* The guest wrote 32 bits at `offset` in the page. */
void device_write(struct device *device, uint64_t offset, uint32_t value);

/*
 * Waits for work, at most `timeout_ms` unless that is negative, and does one turn of it. Returns
 * nullptr, or the rule that the driver broke.
 */
[[nodiscard]] const char *device_serve(struct device *device, int timeout_ms);

/* Waits for the end of a turn, and keeps the lock, so that there is never another. */
void device_save(struct device *device, struct device_state *out);

/* Into a new device. Its queues are checked as if the driver had just set them up. */
void device_restore(struct device *device, const struct device_state *state);

/* The rest is for the types, which hold the lock. */

/* Reports each change in `fd`, edge-triggered, to the type's notice(). */
[[nodiscard]] int device_watch(struct device *device, int fd, uint32_t events, uint32_t token);

/* Stops watching `*fd`, if it is open, and closes it. */
void device_unwatch(struct device *device, int *fd);

/* Has the device's thread take another turn. */
void device_wake(struct device *device);

/* Shows the driver what was completed. The end of a turn does so too. */
void device_publish(struct device *device);

/* Replaces the configuration space, and tells the driver. */
void device_set_config(struct device *device, const void *config, size_t size);

static inline bool device_has_feature(const struct device *device, unsigned bit)
{
	return device->registers.features & FEATURE(bit);
}
