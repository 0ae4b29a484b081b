/*
 * A guest that writes what it likes to a device's registers and rings. The device is the entropy
 * source, the balloon, or the network with a socket for its tap.
 */
#include <linux/virtio_net.h>
#include <sys/epoll.h>
#include <sys/socket.h>

#include "base/fd.h"
#include "input.h"
#include "tests/unit/check.h"
#include "tests/unit/vmm_driver.h"
#include "vmm/virtio/balloon.h"
#include "vmm/virtio/entropy.h"
#include "vmm/virtio/net.h"

static struct net_device net;

/* Near the rings, or near the end of memory, where the mistakes would be. */
static uint64_t take_address(struct input *input)
{
	const uint64_t bases[] = { 0, DRIVER_RAM_SIZE - UINT16_MAX, UINT64_MAX - UINT16_MAX };
	const uint64_t base = bases[input_take(input, 1) % ARRAY_SIZE(bases)];

	return base + input_take(input, 2);
}

static void write_descriptor(struct input *input, unsigned queue)
{
	struct vring_desc *const descriptor =
		&driver.queues[queue].ring.desc[input_take(input, 1) % DRIVER_QUEUE_SIZE];

	descriptor->addr = take_address(input);
	descriptor->len = input_take(input, 2);
	descriptor->flags = (uint16_t)input_take(input, 1);
	descriptor->next = (uint16_t)input_take(input, 1);
}

static void act(struct input *input, int wire)
{
	static const uint8_t frame[UINT16_MAX];
	const unsigned choice = input_take(input, 1);
	const unsigned queue = (choice >> 4) % driver.device->type->queue_count;
	uint32_t offset;

	switch (choice % 8) {
	case 0:
		offset = input_take(input, 1);
		driver_write(offset, input_take(input, 4));
		break;
	case 1:
		offset = input_take(input, 2);
		driver.ram.regions[0].host[offset] = (uint8_t)input_take(input, 1);
		break;
	case 2:
	case 3:
		write_descriptor(input, queue);
		break;
	case 4:
		driver_offer(queue, (uint16_t)input_take(input, 1));
		break;
	case 5:
		send(wire, frame, input_take(input, 2), MSG_DONTWAIT);
		break;
	case 6:
		driver_start();
		break;
	default:
		driver_notify();
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct input input = { data, size };
	const unsigned choice = input_take(&input, 1);
	uint64_t features = choice & 1 ? DRIVER_RING_FEATURES : FEATURE(VIRTIO_F_VERSION_1);
	int wire[2];

	driver_prepare();
	CHECK(socketpair(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK, 0, wire) == 0);
	if (choice & 2) {
		CHECK(net_device_init(&net, &driver.ram, driver.page) == 0);
		net.tap = wire[0];
		CHECK(device_watch(&net.device, net.tap, EPOLLIN, 0) == 0);
		features |= choice & 4 ? FEATURE(VIRTIO_NET_F_MRG_RXBUF) : 0;
	} else {
		CHECK(device_init(&net.device, choice & 4 ? &balloon_type : &entropy_type,
		                  &driver.ram, driver.page) == 0);
	}
	driver_configure(&net.device, features);
	while (input.size > 0)
		act(&input, wire[1]);
	driver_finish();
	close(wire[0]);
	close(wire[1]);
	return 0;
}
