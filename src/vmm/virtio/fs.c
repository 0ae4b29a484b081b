#include "vmm/virtio/fs.h"

#include <linux/virtio_fs.h>
#include <linux/virtio_ids.h>

#include "vmm/control.h"

enum {
	HIGH_PRIORITY,
	REQUESTS,
	QUEUE_COUNT
};

static void serve(struct device *device)
{
	struct fs_device *const fs = (struct fs_device *)device;
	struct chain chain;

	for (size_t index = 0; index < QUEUE_COUNT; index++)
		while (virtqueue_pop(&device->queues[index], &chain)) {
			virtqueue_push(&device->queues[index], chain.head,
			               fs_server_handle(fs->server, chain.readable.items,
			                                chain.readable.count, chain.writable.items,
			                                chain.writable.count));
			/* A process waits for this reply, and the next request may be slow. */
			if (index == REQUESTS)
				device_publish(device);
		}
}

static const struct device_type fs_type = {
	.name = "file system",
	.id = VIRTIO_ID_FS,
	.queue_count = QUEUE_COUNT,
	.queue_size = CHAIN_MAX_BUFFERS, /* the guest fits its largest request to this */
	.serve = serve,
};

int fs_device_init(struct fs_device *fs, const struct ram *ram, void *page)
{
	const struct virtio_fs_config config = { .tag = VMM_FS_TAG, .num_request_queues = 1 };

	TRY(device_init(&fs->device, &fs_type, ram, page));
	device_set_config(&fs->device, &config, sizeof(config));
	return 0;
}

int fs_device_attach(struct fs_device *fs, const char *name, int tree, enum fs_cache cache)
{
	int result;

	pthread_mutex_lock(&fs->device.lock);
	result = fs_server_attach(fs->server, name, tree, cache);
	pthread_mutex_unlock(&fs->device.lock);
	return result;
}

int fs_device_detach(struct fs_device *fs, const char *name)
{
	int result;

	pthread_mutex_lock(&fs->device.lock);
	result = fs_server_detach(fs->server, name);
	pthread_mutex_unlock(&fs->device.lock);
	return result;
}
