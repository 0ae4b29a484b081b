/* A balloon that is never inflated. It is there so that the guest reports the pages it frees. */
#pragma once

#include "vmm/virtio/device.h"

/* It has no state but `struct device`. */
extern const struct device_type balloon_type;
