#include "vmm/virtio/entropy.h"

#include <linux/virtio_ids.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <unistd.h>

static void serve(struct device *device)
{
	struct virtqueue *const queue = &device->queues[0];
	struct chain chain;

	while (virtqueue_pop(queue, &chain)) {
		uint8_t bytes[256]; /* getrandom() never cuts this much short */
		/* Since 2.41, glibc's wrapper makes other calls too, which the jail forbids. */
		const ssize_t got =
			syscall(SYS_getrandom, bytes, MIN(sizeof(bytes), chain.writable.size), 0);
		const size_t size = got < 0 ? 0 : (size_t)got;

		span_write(&chain.writable, bytes, size);
		virtqueue_push(queue, chain.head, size);
	}
}

const struct device_type entropy_type = {
	.name = "entropy",
	.id = VIRTIO_ID_RNG,
	.queue_count = 1,
	.queue_size = 8,
	.serve = serve,
};
