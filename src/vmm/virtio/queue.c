#include "vmm/virtio/queue.h"

#include <string.h>

#define LOAD(place) __atomic_load_n(&(place), __ATOMIC_ACQUIRE)
#define STORE(place, value) __atomic_store_n(&(place), (value), __ATOMIC_RELEASE)

/*
 * Each side writes its own index and then reads the other's. Without a full barrier in between,
 * both could read an old value and go to sleep.
 */
static void barrier(void)
{
	__atomic_thread_fence(__ATOMIC_SEQ_CST);
}

static bool refuse(struct virtqueue *queue, const char *why)
{
	queue->fault = why;
	return false;
}

static void *ring_at(const struct ram *ram, uint64_t address, uint64_t size, uint64_t alignment)
{
	return address % alignment == 0 ? ram_at(ram, address, size) : nullptr;
}

void virtqueue_start(struct virtqueue *queue, const struct ram *ram,
                     const struct virtqueue_layout *layout, uint16_t max_size, bool event_index)
{
	const uint64_t size = layout->size;
	const uint64_t fields = 3 * sizeof(uint16_t); /* flags, index and the other side's event */
	const struct virtqueue started = {
		.ram = ram,
		.descriptors = ring_at(ram, layout->descriptors, size * sizeof(struct vring_desc),
		                       VRING_DESC_ALIGN_SIZE),
		.available = ring_at(ram, layout->available, fields + size * sizeof(uint16_t),
		                     VRING_AVAIL_ALIGN_SIZE),
		.used = ring_at(ram, layout->used, fields + size * sizeof(struct vring_used_elem),
		                VRING_USED_ALIGN_SIZE),
		.size = (uint16_t)size,
		.event_index = event_index,
		.budget = (uint16_t)size,
	};

	*queue = (struct virtqueue){};
	if (size == 0 || size > max_size || (size & (size - 1)) != 0)
		refuse(queue, "a queue's size is not allowed");
	else if (!started.descriptors || !started.available || !started.used)
		refuse(queue, "a ring is misaligned or outside memory");
	else
		*queue = started;
}

static bool has_available(struct virtqueue *queue)
{
	uint16_t index = LOAD(queue->available->idx);

	if (index == queue->next_available && queue->event_index) {
		uint16_t *const event = (uint16_t *)&queue->used->ring[queue->size];

		STORE(*event, index);
		barrier();
		index = LOAD(queue->available->idx);
	}
	if ((uint16_t)(index - queue->next_available) > queue->size)
		return refuse(queue, "more requests are available than a queue holds");
	return index != queue->next_available;
}

static bool add_buffer(struct virtqueue *queue, struct chain *chain, const struct vring_desc *from)
{
	const size_t count = chain->readable.count + chain->writable.count;
	const bool writable = from->flags & VRING_DESC_F_WRITE;
	struct span *const span = writable ? &chain->writable : &chain->readable;
	void *const start = ram_at(queue->ram, from->addr, from->len);

	if (!start)
		return refuse(queue, "a buffer is outside memory");
	if (count == CHAIN_MAX_BUFFERS)
		return refuse(queue, "a chain loops or is too long");
	if (chain->readable.size + chain->writable.size + from->len > UINT32_MAX)
		return refuse(queue, "a chain holds too many bytes");
	if (!writable && chain->writable.count > 0)
		return refuse(queue, "a readable buffer follows a writable one");
	if (span->count++ == 0)
		span->items = &chain->buffers[count];
	span->size += from->len;
	chain->buffers[count] = (struct iovec){ start, from->len };
	return true;
}

/* An indirect table need not be aligned. The barrier keeps the compiler from reading it again. */
static struct vring_desc copy_descriptor(const uint8_t *table, size_t index)
{
	struct vring_desc copy;

	memcpy(&copy, table + index * sizeof(copy), sizeof(copy));
	__asm__ volatile("" : "+m"(copy) : : "memory");
	return copy;
}

/* Every step but one adds a buffer, so the limit on buffers also ends a loop. */
static bool walk(struct virtqueue *queue, struct chain *chain)
{
	const uint8_t *table = queue->descriptors;
	size_t table_size = queue->size, index = chain->head;
	bool indirect = false;

	chain->readable = chain->writable = (struct span){ chain->buffers };
	for (;;) {
		struct vring_desc descriptor;

		if (index >= table_size)
			return refuse(queue, "a descriptor is outside its table");
		descriptor = copy_descriptor(table, index);
		if (descriptor.flags & VRING_DESC_F_INDIRECT) {
			table = ram_at(queue->ram, descriptor.addr, descriptor.len);
			if (!table || indirect || (descriptor.flags & VRING_DESC_F_NEXT) ||
			    descriptor.len % sizeof(descriptor) != 0)
				return refuse(queue, "an indirect table is malformed");
			table_size = descriptor.len / sizeof(descriptor);
			index = 0;
			indirect = true;
			continue;
		}
		if (!add_buffer(queue, chain, &descriptor))
			return false;
		if (!(descriptor.flags & VRING_DESC_F_NEXT))
			return true;
		index = descriptor.next;
	}
}

bool virtqueue_pop(struct virtqueue *queue, struct chain *chain)
{
	if (queue->size == 0 || queue->fault || queue->budget <= 0 || !has_available(queue))
		return false;
	chain->head = LOAD(queue->available->ring[queue->next_available % queue->size]);
	if (!walk(queue, chain))
		return false;
	queue->next_available++;
	return true;
}

void virtqueue_rewind(struct virtqueue *queue, size_t count)
{
	queue->next_available = (uint16_t)(queue->next_available - count);
}

void virtqueue_push(struct virtqueue *queue, uint16_t head, size_t written)
{
	queue->used->ring[queue->next_used++ % queue->size] =
		(struct vring_used_elem){ head, (uint32_t)written };
	queue->budget--;
}

bool virtqueue_publish(struct virtqueue *queue)
{
	const uint16_t before = queue->published;

	if (before == queue->next_used)
		return false;
	queue->published = queue->next_used;
	STORE(queue->used->idx, queue->published);
	barrier();
	if (!queue->event_index)
		return !(LOAD(queue->available->flags) & VRING_AVAIL_F_NO_INTERRUPT);
	return vring_need_event(LOAD(queue->available->ring[queue->size]), queue->published,
	                        before);
}
