/* virtio-fs: carries the guest's FUSE requests to the file server. */
#pragma once

#include "vmm/fs/server.h"
#include "vmm/virtio/device.h"

struct fs_device {
	struct device device;
	struct fs_server *server; /* to be set before the device is first served */
};

[[nodiscard]] int fs_device_init(struct fs_device *fs, const struct ram *ram, void *page);

/* The server's functions of the same names, for any thread. */
[[nodiscard]] int fs_device_attach(struct fs_device *fs, const char *name, int tree,
                                   enum fs_cache cache);
[[nodiscard]] int fs_device_detach(struct fs_device *fs, const char *name);
