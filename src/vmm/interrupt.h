/* An edge-triggered line into the guest. The devices' tests have no KVM, and supply their own. */
#pragma once

#include <stdint.h>

struct interrupt {
	int vm;
	uint32_t line;
};

/* For any thread. It has reached the interrupt controller on return. */
void interrupt_raise(const struct interrupt *interrupt);
