/* virtio-net: moves frames between the guest's buffers and a tap, with no copy of its own. */
#pragma once

#include "vmm/virtio/device.h"

struct net_device {
	struct device device;
	int tap; /* negative while the link is down */
	bool tap_readable;
};

[[nodiscard]] int net_device_init(struct net_device *net, const struct ram *ram, void *page);

/* Brings the link up. For any thread. Takes `tap`, even on failure. */
[[nodiscard]] int net_device_set_tap(struct net_device *net, int tap);
