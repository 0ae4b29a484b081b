#include "vmm/virtio/stream.h"

#include <errno.h>
#include <sys/epoll.h>
#include <sys/param.h>
#include <sys/socket.h>

#include "base/memory.h"

enum {
	RECEIVING = VIRTIO_VSOCK_SHUTDOWN_RCV,
	SENDING = VIRTIO_VSOCK_SHUTDOWN_SEND,
	BOTH = RECEIVING | SENDING,
};

static void end(struct stream *stream, enum stream_state state)
{
	stream->state = state;
	stream->guest_ended = BOTH;
}

void stream_abandon(struct stream *stream)
{
	end(stream, STREAM_CLOSED);
}

void stream_notice(struct stream *stream, uint32_t events)
{
	if (events & (EPOLLIN | EPOLLHUP | EPOLLERR))
		stream->readable = true;
	if (events & (EPOLLOUT | EPOLLHUP | EPOLLERR))
		stream->writable = true;
	/* A hang-up also follows from our own shutdown, but then the guest sends no more anyway. */
	if (events & EPOLLHUP)
		stream->host_ended |= RECEIVING;
}

/* Returns how many bytes are dealt with: written, or dropped because nobody will read them. */
static size_t write_socket(struct stream *stream, const struct span *data)
{
	const struct msghdr message = { .msg_iov = data->items, .msg_iovlen = data->count };
	ssize_t written;

	if (!stream->writable || data->size == 0)
		return 0;
	written = sendmsg(stream->socket, &message, MSG_DONTWAIT | MSG_NOSIGNAL);
	if (written < 0 && errno == EAGAIN) {
		stream->writable = false;
		return 0;
	}
	if (written < 0) {
		stream->host_ended |= RECEIVING;
		written = (ssize_t)data->size;
	}
	stream->consumed += (uint32_t)written;
	return (size_t)written;
}

static void keep(struct stream *stream, struct span *data)
{
	while (data->size > 0) {
		const size_t tail = (stream->backlog_start + stream->backlog_size) % STREAM_WINDOW;
		const size_t size = MIN(data->size, STREAM_WINDOW - tail);

		if (!stream->backlog)
			stream->backlog = allocated(malloc(STREAM_WINDOW));
		if (span_read(data, stream->backlog + tail, size))
			stream->backlog_size += size;
	}
}

static bool accept_data(struct stream *stream, uint32_t size, struct span *data)
{
	if (size > data->size || size > STREAM_WINDOW - stream->backlog_size ||
	    (stream->guest_ended & SENDING))
		return false;
	span_limit(data, size);
	if (stream->backlog_size == 0)
		span_skip(data, write_socket(stream, data));
	keep(stream, data);
	return true;
}

/* Returns false if the connection ends here, in good order or not. */
static bool accept_when_open(struct stream *stream, const struct virtio_vsock_hdr *header,
                             struct span *payload)
{
	switch (header->op) {
	case VIRTIO_VSOCK_OP_RW:
		return accept_data(stream, header->len, payload);
	case VIRTIO_VSOCK_OP_SHUTDOWN:
		stream->guest_ended |= header->flags & BOTH;
		return stream->guest_ended != BOTH;
	case VIRTIO_VSOCK_OP_CREDIT_REQUEST:
		stream->credit_requested = true;
		return true;
	default:
		return header->op == VIRTIO_VSOCK_OP_CREDIT_UPDATE;
	}
}

void stream_accept_packet(struct stream *stream, const struct virtio_vsock_hdr *header,
                          struct span payload)
{
	stream->guest_window = header->buf_alloc;
	stream->guest_consumed = header->fwd_cnt;
	if (header->op == VIRTIO_VSOCK_OP_RST)
		end(stream, STREAM_CLOSED);
	else if (stream->state == STREAM_CONNECTING && header->op == VIRTIO_VSOCK_OP_RESPONSE)
		stream->state = STREAM_OPEN;
	else if (stream->state != STREAM_OPEN || !accept_when_open(stream, header, &payload))
		end(stream, STREAM_RESETTING);
}

/* How much the guest has room for. It may shrink its window below what is under way. */
static uint32_t credit(const struct stream *stream)
{
	const uint32_t under_way = stream->sent - stream->guest_consumed;

	return under_way < stream->guest_window ? stream->guest_window - under_way : 0;
}

static bool may_read(const struct stream *stream)
{
	return stream->readable && !(stream->host_ended & SENDING) &&
	       !(stream->guest_ended & RECEIVING);
}

/* Linux also limits what it has under way to its own window, so that one counts too. */
static bool owes_credit(const struct stream *stream)
{
	return stream->credit_requested || stream->consumed - stream->consumed_told >
	                                           MIN(stream->guest_window, STREAM_WINDOW) / 4;
}

bool stream_has_packet(const struct stream *stream)
{
	if (stream->state != STREAM_OPEN)
		return stream->state == STREAM_NEW || stream->state == STREAM_RESETTING;
	return (may_read(stream) && credit(stream) > 0) ||
	       stream->host_ended != stream->host_ended_told || owes_credit(stream);
}

static uint32_t read_socket(struct stream *stream, struct span *room)
{
	struct msghdr message = {};
	ssize_t got;

	span_limit(room, MIN(credit(stream), STREAM_MAX_PACKET));
	if (!may_read(stream) || room->size == 0)
		return 0;
	message.msg_iov = room->items;
	message.msg_iovlen = room->count;
	got = recvmsg(stream->socket, &message, MSG_DONTWAIT);
	if (got < 0 && errno == EAGAIN)
		stream->readable = false;
	else if (got <= 0)
		stream->host_ended |= SENDING;
	return got < 0 ? 0 : (uint32_t)got;
}

static uint16_t next_when_open(struct stream *stream, struct virtio_vsock_hdr *header,
                               struct span *room)
{
	header->len = read_socket(stream, room);
	stream->sent += header->len;
	if (header->len > 0)
		return VIRTIO_VSOCK_OP_RW;
	if (stream->host_ended == stream->host_ended_told)
		return owes_credit(stream) ? VIRTIO_VSOCK_OP_CREDIT_UPDATE
		                           : VIRTIO_VSOCK_OP_INVALID;
	header->flags = stream->host_ended_told = stream->host_ended;
	/* The guest sends its reset only once its reader has caught up, which may be never. */
	if (stream->host_ended == BOTH)
		end(stream, STREAM_CLOSED);
	return VIRTIO_VSOCK_OP_SHUTDOWN;
}

bool stream_make_packet(struct stream *stream, struct virtio_vsock_hdr *header, struct span room)
{
	*header = (struct virtio_vsock_hdr){
		.src_port = stream->host_port,
		.dst_port = stream->guest_port,
		.type = VIRTIO_VSOCK_TYPE_STREAM,
		.buf_alloc = STREAM_WINDOW,
		.fwd_cnt = stream->consumed,
	};
	if (stream->state == STREAM_NEW) {
		header->op = VIRTIO_VSOCK_OP_REQUEST;
		stream->state = STREAM_CONNECTING;
	} else if (stream->state == STREAM_RESETTING) {
		header->op = VIRTIO_VSOCK_OP_RST;
		stream->state = STREAM_CLOSED;
	} else if (stream->state == STREAM_OPEN) {
		header->op = next_when_open(stream, header, &room);
	}
	if (header->op == VIRTIO_VSOCK_OP_INVALID)
		return false;
	stream->consumed_told = stream->consumed;
	stream->credit_requested = false;
	return true;
}

static void flush_backlog(struct stream *stream)
{
	while (stream->backlog_size > 0 && stream->writable) {
		struct iovec piece = { stream->backlog + stream->backlog_start,
			               MIN(stream->backlog_size,
			                   STREAM_WINDOW - stream->backlog_start) };
		const size_t done =
			write_socket(stream, &(struct span){ &piece, 1, piece.iov_len });

		stream->backlog_start = (stream->backlog_start + done) % STREAM_WINDOW;
		stream->backlog_size -= done;
	}
	if (stream->backlog_size == 0) {
		free(stream->backlog);
		stream->backlog = nullptr;
		stream->backlog_start = 0;
	}
}

/* Closing a socket with unread bytes would give its peer an error in place of the end of file. */
static void refuse_input(int socket)
{
	char bytes[4096];
	struct msghdr message = { .msg_iov = &(struct iovec){ bytes, sizeof(bytes) },
		                  .msg_iovlen = 1 };

	shutdown(socket, SHUT_RD);
	while (recvmsg(socket, &message, MSG_DONTWAIT) > 0)
		continue;
}

void stream_flush(struct stream *stream)
{
	const uint32_t untold = stream->guest_ended & ~stream->guest_ended_told;

	flush_backlog(stream);
	if (untold & RECEIVING) {
		refuse_input(stream->socket);
		stream->guest_ended_told |= RECEIVING;
	}
	if ((untold & SENDING) && stream->backlog_size == 0) {
		shutdown(stream->socket, SHUT_WR);
		stream->guest_ended_told |= SENDING;
	}
}

bool stream_is_finished(const struct stream *stream)
{
	return stream->state == STREAM_CLOSED && stream->guest_ended_told == BOTH;
}
