/* A fuzzer's input, read as a guest's choices. Past its end there are zeros. */
#pragma once

#include <stdint.h>
#include <string.h>
#include <sys/param.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

struct input {
	const uint8_t *data;
	size_t size;
};

/* A number of `bytes` bytes, at most four. */
static inline uint32_t input_take(struct input *input, size_t bytes)
{
	const size_t size = MIN(bytes, input->size);
	uint32_t value = 0;

	memcpy(&value, input->data, size);
	input->data += size;
	input->size -= size;
	return value;
}
