#include "vmm_driver.h"

#include <sys/eventfd.h>

#include "base/fd.h"
#include "check.h"

enum {
	RING_ALIGNMENT = 64,
	BUFFERS = DEVICE_MAX_QUEUES * RAM_PAGE_SIZE, /* after a page for each queue's rings */
};

struct driver driver;

void driver_prepare(void)
{
	struct ram_region *const region = &driver.ram.regions[0];

	if (!region->host)
		*region = (struct ram_region){
			0, DRIVER_RAM_SIZE, allocated(aligned_alloc(RAM_PAGE_SIZE, DRIVER_RAM_SIZE))
		};
	memset(region->host, 0, region->size);
	memset(driver.page, 0, sizeof(driver.page));
}

uint32_t driver_read(size_t offset)
{
	return driver.page[offset / sizeof(uint32_t)];
}

void driver_write(size_t offset, uint32_t value)
{
	device_write(driver.device, offset, value);
}

uint64_t driver_address(const void *pointer)
{
	return (uint64_t)((const uint8_t *)pointer - driver.ram.regions[0].host);
}

static void configure_queue(unsigned index)
{
	struct driver_queue *const queue = &driver.queues[index];
	void *const page = ram_at(&driver.ram, (uint64_t)index * RAM_PAGE_SIZE, RAM_PAGE_SIZE);

	queue->seen = 0;
	vring_init(&queue->ring, DRIVER_QUEUE_SIZE, memset(page, 0, RAM_PAGE_SIZE), RING_ALIGNMENT);
	driver_write(VIRTIO_MMIO_QUEUE_SEL, index);
	driver_write(VIRTIO_MMIO_QUEUE_NUM, DRIVER_QUEUE_SIZE);
	driver_write(VIRTIO_MMIO_QUEUE_DESC_LOW, (uint32_t)driver_address(queue->ring.desc));
	driver_write(VIRTIO_MMIO_QUEUE_AVAIL_LOW, (uint32_t)driver_address(queue->ring.avail));
	driver_write(VIRTIO_MMIO_QUEUE_USED_LOW, (uint32_t)driver_address(queue->ring.used));
	driver_write(VIRTIO_MMIO_QUEUE_READY, 1);
}

void driver_configure(struct device *device, uint64_t features)
{
	driver.device = device;
	driver_write(VIRTIO_MMIO_STATUS, 0);
	driver_write(VIRTIO_MMIO_STATUS, VIRTIO_CONFIG_S_ACKNOWLEDGE | VIRTIO_CONFIG_S_DRIVER);
	for (uint32_t half = 0; half < 2; half++) {
		driver_write(VIRTIO_MMIO_DRIVER_FEATURES_SEL, half);
		driver_write(VIRTIO_MMIO_DRIVER_FEATURES, (uint32_t)(features >> (32 * half)));
	}
	driver_write(VIRTIO_MMIO_STATUS,
	             driver_read(VIRTIO_MMIO_STATUS) | VIRTIO_CONFIG_S_FEATURES_OK);
	for (unsigned index = 0; index < device->type->queue_count; index++)
		configure_queue(index);
}

void driver_start(void)
{
	driver_write(VIRTIO_MMIO_STATUS,
	             driver_read(VIRTIO_MMIO_STATUS) | VIRTIO_CONFIG_S_DRIVER_OK);
}

void driver_finish(void)
{
	fd_close(&driver.device->notify);
	fd_close(&driver.device->epoll);
}

uint8_t *driver_buffer(unsigned queue, unsigned descriptor)
{
	const uint64_t number = queue * DRIVER_QUEUE_SIZE + descriptor;

	return ram_at(&driver.ram, BUFFERS + number * DRIVER_BUFFER_SIZE, DRIVER_BUFFER_SIZE);
}

void driver_offer(unsigned queue, uint16_t head)
{
	struct vring_avail *const available = driver.queues[queue].ring.avail;

	available->ring[available->idx++ % DRIVER_QUEUE_SIZE] = head;
}

void driver_add(unsigned queue, const void *data, size_t size)
{
	const struct vring *const ring = &driver.queues[queue].ring;
	const uint16_t head = ring->avail->idx % DRIVER_QUEUE_SIZE;
	uint8_t *const buffer = driver_buffer(queue, head);

	CHECK(size <= DRIVER_BUFFER_SIZE && driver_has_room(queue));
	if (data)
		memcpy(buffer, data, size);
	ring->desc[head] = (struct vring_desc){ driver_address(buffer), (uint32_t)size,
		                                data ? 0 : VRING_DESC_F_WRITE };
	driver_offer(queue, head);
}

bool driver_has_room(unsigned queue)
{
	return (uint16_t)(driver.queues[queue].ring.avail->idx - driver.queues[queue].seen) <
	       DRIVER_QUEUE_SIZE;
}

uint8_t *driver_take(unsigned index, size_t *written)
{
	struct driver_queue *const queue = &driver.queues[index];
	struct vring_used_elem used;

	if (queue->seen == queue->ring.used->idx)
		return nullptr;
	used = queue->ring.used->ring[queue->seen++ % DRIVER_QUEUE_SIZE];
	CHECK(used.id < DRIVER_QUEUE_SIZE && used.len <= DRIVER_BUFFER_SIZE);
	if (written)
		*written = used.len;
	return driver_buffer(index, used.id);
}

const char *driver_notify(void)
{
	driver_write(VIRTIO_MMIO_QUEUE_NOTIFY, 0);
	return device_serve(driver.device, 0);
}

static bool interrupted;

void interrupt_raise(const struct interrupt *)
{
	interrupted = true;
}

bool driver_was_interrupted(void)
{
	const bool was = interrupted;

	interrupted = false;
	return was;
}
