/*
 * The device's side of a split virtqueue (virtio 1.2, section 2.7), for a driver that may be
 * hostile. Each value in the rings is read once and then checked. A queue whose driver broke a
 * rule records why in `fault`, and yields nothing more.
 */
#pragma once

#include <linux/virtio_ring.h>

#include "vmm/ram.h"
#include "vmm/virtio/span.h"

enum {
	CHAIN_MAX_BUFFERS = 512
};

/* What the driver asks for. It is only looked at by virtqueue_start(). */
struct virtqueue_layout {
	uint64_t descriptors, available, used;
	uint32_t size;
	bool ready;
};

/* The zero value is a stopped queue, which is always empty. */
struct virtqueue {
	const struct ram *ram;
	const uint8_t *descriptors;
	struct vring_avail *available;
	struct vring_used *used;
	uint16_t size;
	bool event_index;

	uint16_t next_available, next_used;
	uint16_t published; /* the used index that the driver has been shown */
	int budget;         /* chains that may still be completed in this turn */
	const char *fault;
};

/* One request. All its buffers are RAM, and together they hold less than 4 GiB. */
struct chain {
	uint16_t head;
	struct span readable, writable;
	struct iovec buffers[CHAIN_MAX_BUFFERS];
};

void virtqueue_start(struct virtqueue *queue, const struct ram *ram,
                     const struct virtqueue_layout *layout, uint16_t max_size, bool event_index);

/*
 * Takes the next request. When there is none, the driver has been asked to notify the device of
 * the next. Also returns false while the budget is spent.
 */
[[nodiscard]] bool virtqueue_pop(struct virtqueue *queue, struct chain *chain);

/* Puts the last `count` chains back, which must not have been pushed. */
void virtqueue_rewind(struct virtqueue *queue, size_t count);

/* Completes a chain. The driver does not see that until virtqueue_publish(). */
void virtqueue_push(struct virtqueue *queue, uint16_t head, size_t written);

/* Returns whether the driver wants an interrupt for what it can now see. */
[[nodiscard]] bool virtqueue_publish(struct virtqueue *queue);
