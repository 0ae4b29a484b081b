/*
 * Overwrites secrets in a stream with asterisks, one for each byte, however the stream is cut into
 * pieces. It holds bytes back only while they could be the start of one.
 */
#pragma once

#include <event2/buffer.h>

#include "base/text.h"

struct mask {
	const string_list *patterns; /* none is empty. They may change between calls */
	bool covers_rest;            /* of the stream, from a match on */
	struct evbuffer *held;
	size_t covered; /* how many of those belong to a match that began before them */
};

void mask_init(struct mask *mask, const string_list *patterns);
void mask_free(struct mask *mask);

/* Moves all of `in` towards `out`, which may be the same. After the `last`, nothing is held. */
void mask_pass(struct mask *mask, struct evbuffer *in, struct evbuffer *out, bool last);
