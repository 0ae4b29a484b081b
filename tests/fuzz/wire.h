/* What the gateway's fuzz targets share. Beyond memory errors, each looks for a broken promise. */
#pragma once

#include <event2/buffer.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

/* libFuzzer's entry point, which each target defines. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static inline void require(bool promise)
{
	if (!promise)
		abort();
}

static inline void free_buffer(struct evbuffer **buffer)
{
	evbuffer_free(*buffer);
}
#define BUFFER(name) [[gnu::cleanup(free_buffer)]] struct evbuffer *name = evbuffer_new()

static inline bool are_equal(struct evbuffer *a, struct evbuffer *b)
{
	const size_t size = evbuffer_get_length(a);

	return size == evbuffer_get_length(b) &&
	       (size == 0 || memcmp(evbuffer_pullup(a, -1), evbuffer_pullup(b, -1), size) == 0);
}
