/*
 * Masks the messages of a WebSocket server (RFC 6455), also across its frames. A message may leave
 * in other fragments than it came in, as the protocol allows when no extension is in use.
 */
#pragma once

#include "gateway/wire/mask.h"

/* The zero value is the start of a stream. */
struct websocket {
	uint64_t left; /* of the data frame that is being read */
	bool in_frame, frame_is_last, in_message;
	uint8_t opcode; /* for the next frame that is written */
};

/* Takes from `in` all that it can use. */
[[nodiscard]] int websocket_pass(struct websocket *stream, struct mask *mask, struct evbuffer *in,
                                 struct evbuffer *out);
