#include "vmm/virtio/balloon.h"

#include <linux/virtio_balloon.h>
#include <linux/virtio_ids.h>

/* The queues of features that are not offered take no number. */
enum {
	INFLATE,
	DEFLATE,
	REPORTING,
	QUEUE_COUNT
};

static void serve(struct device *device)
{
	struct chain chain;

	for (size_t index = 0; index < QUEUE_COUNT; index++)
		while (virtqueue_pop(&device->queues[index], &chain)) {
			if (index == REPORTING)
				FOREACH (pages, chain.writable)
					ram_discard(pages->iov_base, pages->iov_len);
			virtqueue_push(&device->queues[index], chain.head, 0);
		}
}

const struct device_type balloon_type = {
	.name = "balloon",
	.id = VIRTIO_ID_BALLOON,
	.features = FEATURE(VIRTIO_BALLOON_F_REPORTING),
	.queue_count = QUEUE_COUNT,
	.queue_size = 32, /* Linux reports that many ranges at once */
	.serve = serve,
};
