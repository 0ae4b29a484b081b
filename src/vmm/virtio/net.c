#include "vmm/virtio/net.h"

#include <net/if.h>

#include <linux/if_tun.h>
#include <linux/virtio_ids.h>
#include <linux/virtio_net.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/param.h>

#include "base/error.h"
#include "base/fd.h"

enum {
	RECEIVE,
	TRANSMIT,
	QUEUE_COUNT
};

enum {
	QUEUE_SIZE = 256,
	HEADER_SIZE = sizeof(struct virtio_net_hdr_v1),
	/* Ethernet, a VLAN tag and IPv6, around the largest payload. */
	MAX_FRAME_SIZE = HEADER_SIZE + ETH_HLEN + 4 + 40 + UINT16_MAX,
};

/* The chains that the next frame may be spread over. */
struct landing {
	struct span space;
	struct iovec buffers[CHAIN_MAX_BUFFERS];
	struct {
		uint16_t head;
		size_t size;
	} chains[QUEUE_SIZE];
	size_t chain_count;
};

/* A frame's size is unknown until it is read, so there must be room for the largest. */
static bool gather(struct device *device, struct landing *landing)
{
	struct virtqueue *const queue = &device->queues[RECEIVE];
	const size_t most = device_has_feature(device, VIRTIO_NET_F_MRG_RXBUF) ? queue->size : 1;
	struct span *const space = &landing->space;
	struct chain chain;

	*space = (struct span){ landing->buffers };
	landing->chain_count = 0;
	while (virtqueue_pop(queue, &chain)) {
		if (chain.writable.size < HEADER_SIZE ||
		    chain.writable.count > CHAIN_MAX_BUFFERS - space->count) {
			queue->fault = "its receive buffers are too small";
			return false;
		}
		FOREACH (buffer, chain.writable)
			space->items[space->count++] = *buffer;
		space->size += chain.writable.size;
		landing->chains[landing->chain_count].head = chain.head;
		landing->chains[landing->chain_count++].size = chain.writable.size;
		if (space->size >= MAX_FRAME_SIZE || landing->chain_count == most)
			return true;
	}
	virtqueue_rewind(queue, landing->chain_count);
	return false;
}

/* Completes the chains that a frame of `size` bytes went into, and returns how many. */
static uint16_t complete(struct virtqueue *queue, struct landing *landing, size_t size)
{
	uint16_t used = 0;

	for (; size > 0 && used < landing->chain_count; used++) {
		const size_t part = MIN(size, landing->chains[used].size);

		virtqueue_push(queue, landing->chains[used].head, part);
		size -= part;
	}
	span_skip(&landing->space, offsetof(struct virtio_net_hdr_v1, num_buffers));
	span_write(&landing->space, &used, sizeof(used));
	return used;
}

static void receive(struct net_device *net)
{
	struct virtqueue *const queue = &net->device.queues[RECEIVE];
	struct landing landing;

	while (net->tap_readable && gather(&net->device, &landing)) {
		const ssize_t size = readv(net->tap, landing.space.items, (int)landing.space.count);
		const size_t used = size > 0 ? complete(queue, &landing, (size_t)size) : 0;

		virtqueue_rewind(queue, landing.chain_count - used);
		net->tap_readable = size > 0;
	}
}

/* The host's kernel checks the header. A frame that it refuses is lost, as on a wire. */
static void transmit(struct net_device *net)
{
	struct virtqueue *const queue = &net->device.queues[TRANSMIT];
	struct chain chain;

	while (virtqueue_pop(queue, &chain)) {
		if (net->tap >= 0)
			(void)!writev(net->tap, chain.readable.items, (int)chain.readable.count);
		virtqueue_push(queue, chain.head, 0);
	}
}

static void serve(struct device *device)
{
	transmit((struct net_device *)device);
	receive((struct net_device *)device);
}

static void notice(struct device *device, uint32_t, uint32_t)
{
	struct net_device *const net = (struct net_device *)device;

	net->tap_readable = net->tap >= 0;
}

/* Lets the tap hand over frames that are as unfinished as the driver accepts. */
static void set_offloads(struct device *device)
{
	const struct net_device *const net = (struct net_device *)device;
	unsigned long offloads = 0;

	if (device_has_feature(device, VIRTIO_NET_F_GUEST_CSUM)) {
		if (device_has_feature(device, VIRTIO_NET_F_GUEST_TSO4))
			offloads |= TUN_F_TSO4;
		if (device_has_feature(device, VIRTIO_NET_F_GUEST_TSO6))
			offloads |= TUN_F_TSO6;
		if (offloads && device_has_feature(device, VIRTIO_NET_F_GUEST_ECN))
			offloads |= TUN_F_TSO_ECN;
		offloads |= TUN_F_CSUM;
	}
	if (net->tap >= 0)
		ioctl(net->tap, TUNSETOFFLOAD, offloads);
}

static const struct device_type net_type = {
	.name = "network",
	.id = VIRTIO_ID_NET,
	.features = FEATURE(VIRTIO_NET_F_STATUS) | FEATURE(VIRTIO_NET_F_MRG_RXBUF) |
	            FEATURE(VIRTIO_NET_F_CSUM) | FEATURE(VIRTIO_NET_F_GUEST_CSUM) |
	            FEATURE(VIRTIO_NET_F_HOST_TSO4) | FEATURE(VIRTIO_NET_F_GUEST_TSO4) |
	            FEATURE(VIRTIO_NET_F_HOST_TSO6) | FEATURE(VIRTIO_NET_F_GUEST_TSO6) |
	            FEATURE(VIRTIO_NET_F_HOST_ECN) | FEATURE(VIRTIO_NET_F_GUEST_ECN),
	.queue_count = QUEUE_COUNT,
	.queue_size = QUEUE_SIZE,
	.serve = serve,
	.notice = notice,
	.start = set_offloads,
};

int net_device_init(struct net_device *net, const struct ram *ram, void *page)
{
	*net = (struct net_device){ .tap = -1 };
	return device_init(&net->device, &net_type, ram, page);
}

/* TUNGETIFF cannot tell whether IFF_NO_PI is set: it reports IFF_NOFILTER in the same bit. */
static int prepare_tap(int tap)
{
	const int wanted = IFF_TAP | IFF_VNET_HDR, header_size = HEADER_SIZE, on = 1;
	struct ifreq interface = {};

	if (ioctl(tap, TUNGETIFF, &interface) < 0 || (interface.ifr_flags & wanted) != wanted)
		return fail(EINVAL, "the descriptor is not a tap with IFF_VNET_HDR");
	if (ioctl(tap, TUNSETVNETHDRSZ, &header_size) < 0 || ioctl(tap, FIONBIO, &on) < 0)
		return fail_errno("set up the tap");
	return 0;
}

int net_device_set_tap(struct net_device *net, int tap)
{
	const struct virtio_net_config config = { .status = VIRTIO_NET_S_LINK_UP };
	autoclose int owned = tap;
	int result;

	TRY(prepare_tap(tap));
	pthread_mutex_lock(&net->device.lock);
	result = device_watch(&net->device, tap, EPOLLIN, 0);
	if (result == 0) {
		device_unwatch(&net->device, &net->tap);
		net->tap = fd_take(&owned);
		set_offloads(&net->device);
		device_set_config(&net->device, &config, sizeof(config));
	}
	pthread_mutex_unlock(&net->device.lock);
	return result;
}
