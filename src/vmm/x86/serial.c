#include "vmm/x86/serial.h"

#include <linux/serial_reg.h>

enum {
	IIR_FIFOS_ENABLED = 0xc0,
	IER_KNOWN_BITS = 0x0f,
};

static bool is_divisor(const struct serial *serial, unsigned offset)
{
	return offset <= UART_DLM && (serial->registers.written[UART_LCR] & UART_LCR_DLAB);
}

static bool is_interrupting(const struct serial *serial)
{
	return serial->registers.emptied && (serial->registers.written[UART_IER] & UART_IER_THRI);
}

static uint8_t identify_interrupt(struct serial *serial)
{
	const uint8_t fifos =
		serial->registers.written[UART_FCR] & UART_FCR_ENABLE_FIFO ? IIR_FIFOS_ENABLED : 0;

	if (!is_interrupting(serial))
		return fifos | UART_IIR_NO_INT;
	serial->registers.emptied = false;
	return fifos | UART_IIR_THRI;
}

static uint8_t read_register(struct serial *serial, unsigned offset)
{
	switch (offset) {
	case UART_RX:
		return 0;
	case UART_IER:
		return serial->registers.written[UART_IER] & IER_KNOWN_BITS;
	case UART_IIR:
		return identify_interrupt(serial);
	case UART_LSR:
		return UART_LSR_THRE | UART_LSR_TEMT;
	case UART_MSR:
		return UART_MSR_DCD | UART_MSR_DSR | UART_MSR_CTS;
	default:
		return serial->registers.written[offset];
	}
}

uint8_t serial_read(struct serial *serial, unsigned offset)
{
	uint8_t value;

	pthread_mutex_lock(&serial->lock);
	value = is_divisor(serial, offset) ? serial->registers.divisor[offset]
	                                   : read_register(serial, offset);
	pthread_mutex_unlock(&serial->lock);
	return value;
}

bool serial_write(struct serial *serial, unsigned offset, uint8_t value)
{
	bool transmitted = false;

	pthread_mutex_lock(&serial->lock);
	if (is_divisor(serial, offset)) {
		serial->registers.divisor[offset] = value;
	} else {
		const bool was_interrupting = is_interrupting(serial);

		serial->registers.written[offset] = value;
		transmitted = offset == UART_TX;
		serial->registers.emptied |= transmitted || offset == UART_IER;
		if (!was_interrupting && is_interrupting(serial))
			interrupt_raise(&serial->interrupt);
	}
	pthread_mutex_unlock(&serial->lock);
	return transmitted;
}
