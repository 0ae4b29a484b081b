#include "vmm/virtio/device.h"

#include <linux/virtio_config.h>
#include <linux/virtio_mmio.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>

#include "base/error.h"
#include "base/fd.h"

constexpr uint32_t NOTIFY_TOKEN = UINT32_MAX;

enum {
	MAGIC = 0x74726976, /* "virt" */
	MMIO_VERSION = 2,
	VENDOR = 0x786f6261, /* "abox" */
};

static uint64_t offered_features(const struct device *device)
{
	return device->type->features | FEATURE(VIRTIO_F_VERSION_1) |
	       FEATURE(VIRTIO_RING_F_INDIRECT_DESC) | FEATURE(VIRTIO_RING_F_EVENT_IDX);
}

static struct virtqueue_layout *selected_layout(struct device *device)
{
	const uint32_t index = device->registers.selected_queue;

	return index < device->type->queue_count ? &device->registers.layouts[index] : nullptr;
}

static uint32_t *register_at(struct device *device, size_t offset)
{
	return &device->page[offset / sizeof(uint32_t)];
}

static void show(struct device *device, size_t offset, uint32_t value)
{
	__atomic_store_n(register_at(device, offset), value, __ATOMIC_RELEASE);
}

/*
 * The used-buffer bit stays set while the device runs. The interrupt is edge-triggered and a
 * driver must tolerate a spurious notification, so its acknowledgement need not leave the kernel.
 */
static void show_registers(struct device *device)
{
	const struct device_registers *const registers = &device->registers;
	const struct virtqueue_layout *const layout = selected_layout(device);
	const uint32_t half = registers->device_features_half;

	show(device, VIRTIO_MMIO_DEVICE_FEATURES,
	     half < 2 ? (uint32_t)(offered_features(device) >> (32 * half)) : 0);
	show(device, VIRTIO_MMIO_QUEUE_NUM_MAX, layout ? device->type->queue_size : 0);
	show(device, VIRTIO_MMIO_QUEUE_READY, layout && layout->ready);
	show(device, VIRTIO_MMIO_INTERRUPT_STATUS,
	     registers->interrupt_status | (device->running ? VIRTIO_MMIO_INT_VRING : 0));
	show(device, VIRTIO_MMIO_STATUS, registers->status);
}

int device_init(struct device *device, const struct device_type *type, const struct ram *ram,
                void *page)
{
	*device = (struct device){
		.type = type,
		.ram = ram,
		.page = page,
		.notify = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
		.epoll = epoll_create1(EPOLL_CLOEXEC),
		.lock = PTHREAD_MUTEX_INITIALIZER,
	};
	if (device->notify < 0 || device->epoll < 0)
		return fail_errno("create the %s device", type->name);
	show(device, VIRTIO_MMIO_MAGIC_VALUE, MAGIC);
	show(device, VIRTIO_MMIO_VERSION, MMIO_VERSION);
	show(device, VIRTIO_MMIO_DEVICE_ID, type->id);
	show(device, VIRTIO_MMIO_VENDOR_ID, VENDOR);
	/* A length of -1 says that there is no shared memory region. */
	show(device, VIRTIO_MMIO_SHM_LEN_LOW, UINT32_MAX);
	show(device, VIRTIO_MMIO_SHM_LEN_HIGH, UINT32_MAX);
	show(device, VIRTIO_MMIO_SHM_BASE_LOW, UINT32_MAX);
	show(device, VIRTIO_MMIO_SHM_BASE_HIGH, UINT32_MAX);
	show_registers(device);
	/* Every write to an eventfd is an edge, so it is never read. */
	return device_watch(device, device->notify, EPOLLIN, NOTIFY_TOKEN);
}

static void start(struct device *device)
{
	for (size_t i = 0; i < device->type->queue_count; i++)
		if (device->registers.layouts[i].ready)
			virtqueue_start(&device->queues[i], device->ram,
			                &device->registers.layouts[i], device->type->queue_size,
			                device_has_feature(device, VIRTIO_RING_F_EVENT_IDX));
	device->running = true;
	if (device->type->start)
		device->type->start(device);
	device_wake(device);
}

static void reset(struct device *device)
{
	if (device->running && device->type->reset)
		device->type->reset(device);
	device->running = false;
	device->registers = (struct device_registers){};
	memset(device->queues, 0, sizeof(device->queues));
}

/* Bits are only ever added, so a device starts once between two resets. */
static void write_status(struct device *device, uint32_t value)
{
	const uint32_t ready = VIRTIO_CONFIG_S_FEATURES_OK | VIRTIO_CONFIG_S_DRIVER_OK;
	struct device_registers *const registers = &device->registers;

	if (value == 0) {
		reset(device);
		return;
	}
	if ((registers->features & ~offered_features(device)) ||
	    !device_has_feature(device, VIRTIO_F_VERSION_1))
		value &= ~ready;
	registers->status |= value;
	if ((registers->status & ready) == ready && !device->running)
		start(device);
}

static void set_half(uint64_t *whole, bool high, uint32_t value)
{
	const unsigned shift = high ? 32 : 0;

	*whole = (*whole & ~((uint64_t)UINT32_MAX << shift)) | (uint64_t)value << shift;
}

static void write_layout(struct virtqueue_layout *layout, uint64_t offset, uint32_t value)
{
	switch (offset) {
	case VIRTIO_MMIO_QUEUE_NUM:
		layout->size = value;
		break;
	case VIRTIO_MMIO_QUEUE_READY:
		layout->ready = value == 1;
		break;
	case VIRTIO_MMIO_QUEUE_DESC_LOW:
	case VIRTIO_MMIO_QUEUE_DESC_HIGH:
		set_half(&layout->descriptors, offset == VIRTIO_MMIO_QUEUE_DESC_HIGH, value);
		break;
	case VIRTIO_MMIO_QUEUE_AVAIL_LOW:
	case VIRTIO_MMIO_QUEUE_AVAIL_HIGH:
		set_half(&layout->available, offset == VIRTIO_MMIO_QUEUE_AVAIL_HIGH, value);
		break;
	case VIRTIO_MMIO_QUEUE_USED_LOW:
	case VIRTIO_MMIO_QUEUE_USED_HIGH:
		set_half(&layout->used, offset == VIRTIO_MMIO_QUEUE_USED_HIGH, value);
		break;
	default:
		break;
	}
}

/* A running queue keeps its layout. All that the driver can still do is to stop it. */
static void write_queue(struct device *device, uint64_t offset, uint32_t value)
{
	struct virtqueue_layout *const layout = selected_layout(device);

	if (layout && !device->running) {
		write_layout(layout, offset, value);
	} else if (layout && offset == VIRTIO_MMIO_QUEUE_READY && value == 0) {
		layout->ready = false;
		device->queues[device->registers.selected_queue] = (struct virtqueue){};
	}
}

void device_write(struct device *device, uint64_t offset, uint32_t value)
{
	struct device_registers *const registers = &device->registers;

	pthread_mutex_lock(&device->lock);
	switch (offset) {
	case VIRTIO_MMIO_DEVICE_FEATURES_SEL:
		registers->device_features_half = value;
		break;
	case VIRTIO_MMIO_DRIVER_FEATURES_SEL:
		registers->driver_features_half = value;
		break;
	case VIRTIO_MMIO_DRIVER_FEATURES:
		if (registers->driver_features_half < 2 &&
		    !(registers->status & VIRTIO_CONFIG_S_FEATURES_OK))
			set_half(&registers->features, registers->driver_features_half, value);
		break;
	case VIRTIO_MMIO_QUEUE_SEL:
		registers->selected_queue = value;
		break;
	case VIRTIO_MMIO_QUEUE_NOTIFY:
		device_wake(device);
		break;
	case VIRTIO_MMIO_INTERRUPT_ACK:
		registers->interrupt_status &= ~value;
		break;
	case VIRTIO_MMIO_STATUS:
		write_status(device, value);
		break;
	default:
		write_queue(device, offset, value);
	}
	show_registers(device);
	pthread_mutex_unlock(&device->lock);
}

/* A turn completes one ring's worth at most, so that a busy guest cannot keep the lock. */
static const char *take_turn(struct device *device)
{
	FOREACH_IN_TABLE (queue, device->queues)
		queue->budget = queue->size;
	device->type->serve(device);
	device_publish(device);
	FOREACH_IN_TABLE (queue, device->queues) {
		if (queue->fault)
			return queue->fault;
		if (queue->size > 0 && queue->budget <= 0)
			device_wake(device);
	}
	return nullptr;
}

const char *device_serve(struct device *device, int timeout_ms)
{
	struct epoll_event events[32];
	const int count = epoll_wait(device->epoll, events, ARRAY_SIZE(events), timeout_ms);
	const char *fault = nullptr;

	pthread_mutex_lock(&device->lock);
	for (int i = 0; i < count; i++)
		if (events[i].data.u32 != NOTIFY_TOKEN)
			device->type->notice(device, events[i].data.u32, events[i].events);
	if (count > 0 && device->running)
		fault = take_turn(device);
	pthread_mutex_unlock(&device->lock);
	return fault;
}

void device_save(struct device *device, struct device_state *out)
{
	pthread_mutex_lock(&device->lock);
	out->registers = device->registers;
	for (size_t i = 0; i < DEVICE_MAX_QUEUES; i++) {
		out->positions[i].available = device->queues[i].next_available;
		out->positions[i].used = device->queues[i].next_used;
	}
}

void device_restore(struct device *device, const struct device_state *state)
{
	device->registers = state->registers;
	device->registers.status = 0;
	write_status(device, state->registers.status);
	for (size_t i = 0; i < DEVICE_MAX_QUEUES; i++) {
		struct virtqueue *const queue = &device->queues[i];

		if (queue->size == 0)
			continue;
		queue->next_available = state->positions[i].available;
		queue->next_used = queue->published = state->positions[i].used;
	}
	show_registers(device);
}

int device_watch(struct device *device, int fd, uint32_t events, uint32_t token)
{
	struct epoll_event event = { events | EPOLLET, { .u64 = token } };

	if (epoll_ctl(device->epoll, EPOLL_CTL_ADD, fd, &event) < 0)
		return fail_errno("watch a descriptor of the %s device", device->type->name);
	return 0;
}

/* Closing alone would leave the watch in place for as long as the sender has its own copy. */
void device_unwatch(struct device *device, int *fd)
{
	if (*fd >= 0)
		epoll_ctl(device->epoll, EPOLL_CTL_DEL, *fd, nullptr);
	fd_close(fd);
}

void device_wake(struct device *device)
{
	eventfd_write(device->notify, 1);
}

void device_publish(struct device *device)
{
	bool wanted = false;

	FOREACH_IN_TABLE (queue, device->queues)
		wanted |= virtqueue_publish(queue);
	if (wanted)
		interrupt_raise(&device->interrupt);
}

void device_set_config(struct device *device, const void *config, size_t size)
{
	memcpy(register_at(device, VIRTIO_MMIO_CONFIG), config, size);
	show(device, VIRTIO_MMIO_CONFIG_GENERATION,
	     *register_at(device, VIRTIO_MMIO_CONFIG_GENERATION) + 1);
	/* The driver may have read the old one already, even if it is not ready yet. */
	if (device->registers.status & VIRTIO_CONFIG_S_DRIVER) {
		device->registers.interrupt_status |= VIRTIO_MMIO_INT_CONFIG;
		show_registers(device);
		interrupt_raise(&device->interrupt);
	}
}
