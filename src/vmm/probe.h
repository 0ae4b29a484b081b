/* Whether this host can run a microVM, found out without making one. */
#pragma once

#include "base/macro.h"

/* Returns an open /dev/kvm. A failure names the cause and the remedy. */
[[nodiscard]] int vmm_probe(void);

/* Tells one model of processor from another. */
struct vmm_processor {
	char text[40];
};
struct vmm_processor vmm_processor(void);
