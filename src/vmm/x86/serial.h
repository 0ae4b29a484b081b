/* A 16550A that only transmits, and is never busy. For any thread. */
#pragma once

#include <pthread.h>
#include <stdint.h>

#include "base/macro.h"
#include "vmm/interrupt.h"

enum {
	SERIAL_PORTS = 8
};

struct serial_registers {
	uint8_t written[SERIAL_PORTS], divisor[2];
	bool emptied; /* the transmitter has, since the guest last asked */
};

struct serial {
	pthread_mutex_t lock;
	struct interrupt interrupt;
	struct serial_registers registers;
};

uint8_t serial_read(struct serial *serial, unsigned offset);

/* Returns whether `value` was a byte to transmit. */
[[nodiscard]] bool serial_write(struct serial *serial, unsigned offset, uint8_t value);
