/* virtio-rng: the host's getrandom(). */
#pragma once

#include "vmm/virtio/device.h"

/* It has no state but `struct device`. */
extern const struct device_type entropy_type;
