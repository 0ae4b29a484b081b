/* A socket, with or without TLS, and a buffer for each direction. Nothing here blocks. */
#pragma once

#include <event2/buffer.h>
#include <openssl/ssl.h>

#include "base/macro.h"

struct stream {
	int fd;
	SSL *tls;
	struct evbuffer *in, *out;
	uint64_t *written; /* a running count */
	bool has_ended;    /* nothing will be added to `in` */
	bool is_closing;   /* set by the caller: end the writing side once `out` is empty */
	bool is_closed;    /* for writing. What is then put in `out` is dropped */
	bool is_broken;    /* by a failure to write */
};

void stream_init(struct stream *stream, int fd, uint64_t *written);
void stream_free(struct stream *stream);

/* Returns whether the TLS handshake is complete. */
[[nodiscard]] int stream_shake_hands(struct stream *stream);

/* Both return whether anything changed. */
[[nodiscard]] int stream_fill(struct stream *stream);
bool stream_flush(struct stream *stream);
