/* A guest process's standard streams: pipes or a terminal, and a vsock connection for each. */
#pragma once

#include "base/pump.h"
#include "container/container.h"
#include "guest/protocol.h"

struct streams {
	uint32_t carried; /* enum guest_streams */
	int sockets[GUEST_STREAM_COUNT];
	int our_ends[GUEST_STREAM_COUNT];
	int terminal;
	struct pump pumps[GUEST_STREAM_COUNT];
};

/* Before the process exists: makes its descriptors, in `options->stdio`. */
[[nodiscard]] int streams_prepare(struct streams *streams, uint32_t carried, bool terminal,
                                  struct process_options *options);

/* Says READY on the session, and takes the host's connections. */
[[nodiscard]] int streams_connect(struct streams *streams, int session);

/* Once the process exists. `terminal` is its master side, or negative. */
void streams_begin(struct streams *streams, struct process_options *options, int terminal);

/* After it has exited: sends what it left, and then the end of each stream. */
void streams_end(struct streams *streams);
