/*
 * One vsock connection (virtio 1.2, section 5.10.6), bridged to a socket on the host. It never
 * blocks. Bytes for the guest stay in the socket until the guest has room for them. Bytes from
 * the guest that the socket will not take wait in a backlog, which the guest's credit bounds.
 */
#pragma once

#include <linux/virtio_vsock.h>
#include <stdint.h>

#include "vmm/virtio/span.h"

enum {
	STREAM_WINDOW = 256 << 10,
	STREAM_MAX_PACKET = 64 << 10,
};

enum stream_state {
	STREAM_NEW,        /* the guest has not been asked yet */
	STREAM_CONNECTING, /* it has not answered yet */
	STREAM_OPEN,
	STREAM_RESETTING, /* it is owed a reset */
	STREAM_CLOSED,    /* it has no part any more, but the backlog may remain */
};

struct stream {
	enum stream_state state;
	uint32_t host_port, guest_port;

	int socket;
	bool readable, writable; /* until the socket says otherwise */

	/* Sets of VIRTIO_VSOCK_SHUTDOWN_*: what each side has ended, and what the other knows. */
	uint32_t host_ended, host_ended_told, guest_ended, guest_ended_told;

	/* The counters wrap around. */
	uint32_t sent, guest_consumed, guest_window;
	uint32_t consumed, consumed_told;
	bool credit_requested;

	uint8_t *backlog; /* a ring of STREAM_WINDOW bytes, while it holds any */
	size_t backlog_start, backlog_size;
};

/* Takes note of the socket's epoll events. */
void stream_notice(struct stream *stream, uint32_t events);

/* Acts on a packet from the guest. */
void stream_accept_packet(struct stream *stream, const struct virtio_vsock_hdr *header,
                          struct span payload);

/* Whether stream_make_packet() is worth a try. */
bool stream_has_packet(const struct stream *stream);

/* Fills in the next packet for the guest, but for its CIDs. Returns false if there is none. */
[[nodiscard]] bool stream_make_packet(struct stream *stream, struct virtio_vsock_hdr *header,
                                      struct span room);

/* Passes the backlog, and then the guest's shutdowns, on to the socket. */
void stream_flush(struct stream *stream);

/* Goes on without the guest. */
void stream_abandon(struct stream *stream);

/* Whether only the socket is left, which can now be closed without loss. */
bool stream_is_finished(const struct stream *stream);
