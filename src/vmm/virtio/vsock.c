#include "vmm/virtio/vsock.h"

#include <linux/virtio_ids.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/random.h>
#include <sys/socket.h>

#include "base/error.h"
#include "base/fd.h"

enum {
	RECEIVE,
	TRANSMIT,
	EVENTS, /* of which there are none */
	QUEUE_COUNT
};

enum {
	HOST_CID = 2,
	/* Above VMM_READY_PORT, and far from the all-ones that means any port. */
	FIRST_HOST_PORT = 1 << 30,
};

static struct stream *find_stream(struct vsock_device *vsock, const struct virtio_vsock_hdr *header)
{
	struct stream *const stream = vsock->streams[header->dst_port % VSOCK_MAX_STREAMS];

	if (!stream || stream->host_port != header->dst_port ||
	    stream->guest_port != header->src_port || header->type != VIRTIO_VSOCK_TYPE_STREAM)
		return nullptr;
	return stream->state == STREAM_NEW || stream->state == STREAM_CLOSED ? nullptr : stream;
}

/* The connection that says "ready" is accepted, greeted and forgotten, so its close is reset. */
static void answer_stray(struct vsock_device *vsock, const struct virtio_vsock_hdr *header)
{
	const bool ready = !vsock->guest_listens && header->op == VIRTIO_VSOCK_OP_REQUEST &&
	                   header->type == VIRTIO_VSOCK_TYPE_STREAM &&
	                   header->dst_port == VMM_READY_PORT;

	if (header->op == VIRTIO_VSOCK_OP_RST)
		return;
	if (ready)
		vsock_device_resume(vsock, header->src_port);
	vsock->replies[vsock->reply_count++] = (struct virtio_vsock_hdr){
		.src_port = header->dst_port,
		.dst_port = header->src_port,
		.type = header->type,
		.op = ready ? VIRTIO_VSOCK_OP_RESPONSE : VIRTIO_VSOCK_OP_RST,
	};
}

static void take_packets(struct vsock_device *vsock)
{
	struct virtqueue *const queue = &vsock->device.queues[TRANSMIT];
	struct chain chain;

	while (vsock->reply_count < VSOCK_MAX_REPLIES && virtqueue_pop(queue, &chain)) {
		struct virtio_vsock_hdr header;

		if (span_read(&chain.readable, &header, sizeof(header)) &&
		    header.src_cid == VMM_GUEST_CID && header.dst_cid == HOST_CID) {
			struct stream *const stream = find_stream(vsock, &header);

			if (stream)
				stream_accept_packet(stream, &header, chain.readable);
			else
				answer_stray(vsock, &header);
		}
		virtqueue_push(queue, chain.head, 0);
	}
}

/* Sends a stream's next packet, or else `reply`. Returns false if the guest has no buffer. */
static bool send_packet(struct vsock_device *vsock, struct stream *stream,
                        const struct virtio_vsock_hdr *reply)
{
	struct virtqueue *const queue = &vsock->device.queues[RECEIVE];
	struct iovec payload[CHAIN_MAX_BUFFERS];
	struct virtio_vsock_hdr header;
	struct chain chain;
	struct span room;

	if (!virtqueue_pop(queue, &chain))
		return false;
	if (chain.writable.size <= sizeof(header) + (reply ? reply->len : 0)) {
		queue->fault = "its receive buffers are too small";
		return false;
	}
	/* The header comes first but is known last, so the payload gets a span of its own. */
	room = chain.writable;
	room.items = memcpy(payload, room.items, room.count * sizeof(*room.items));
	span_skip(&room, sizeof(header));
	if (reply) {
		header = *reply;
		span_write(&room, &vsock->greeting, header.len);
	} else if (!stream_make_packet(stream, &header, room)) {
		virtqueue_rewind(queue, 1);
		return true;
	}
	header.src_cid = HOST_CID;
	header.dst_cid = VMM_GUEST_CID;
	span_write(&chain.writable, &header, sizeof(header));
	virtqueue_push(queue, chain.head, sizeof(header) + header.len);
	return true;
}

static void send_replies(struct vsock_device *vsock)
{
	size_t sent = 0;

	while (sent < vsock->reply_count && send_packet(vsock, nullptr, &vsock->replies[sent]))
		sent++;
	if (sent > 0 && vsock->reply_count == VSOCK_MAX_REPLIES)
		device_wake(&vsock->device);
	vsock->reply_count -= sent;
	memmove(vsock->replies, vsock->replies + sent,
	        vsock->reply_count * sizeof(*vsock->replies));
}

static void send_greeting(struct vsock_device *vsock)
{
	const struct virtio_vsock_hdr header = {
		.src_port = VMM_READY_PORT,
		.dst_port = vsock->waiting_port,
		.len = sizeof(vsock->greeting),
		.type = VIRTIO_VSOCK_TYPE_STREAM,
		.op = VIRTIO_VSOCK_OP_RW,
	};

	if (!vsock->greeting_due || vsock->reply_count > 0)
		return;
	clock_gettime(CLOCK_REALTIME, &vsock->greeting.time);
	vsock->greeting_due = !send_packet(vsock, nullptr, &header);
}

/* One packet from each stream in turn, so that a busy one starves no other. */
static void send_streams(struct vsock_device *vsock)
{
	for (size_t idle = 0; idle < vsock->slots_used; vsock->next_turn++) {
		struct stream *const stream = vsock->streams[vsock->next_turn % vsock->slots_used];

		if (!stream || !stream_has_packet(stream))
			idle++;
		else if (send_packet(vsock, stream, nullptr))
			idle = 0;
		else
			return;
	}
}

static void flush_streams(struct vsock_device *vsock)
{
	for (size_t slot = 0; slot < vsock->slots_used; slot++) {
		struct stream *const stream = vsock->streams[slot];

		if (!stream)
			continue;
		stream_flush(stream);
		if (stream_is_finished(stream)) {
			device_unwatch(&vsock->device, &stream->socket);
			free(stream);
			vsock->streams[slot] = nullptr;
		}
	}
	while (vsock->slots_used > 0 && !vsock->streams[vsock->slots_used - 1])
		vsock->slots_used--;
}

static void serve(struct device *device)
{
	struct vsock_device *const vsock = (struct vsock_device *)device;

	take_packets(vsock);
	flush_streams(vsock);
	send_replies(vsock);
	if (vsock->guest_listens) {
		send_greeting(vsock);
		send_streams(vsock);
	}
	flush_streams(vsock); /* those that have just sent their last packet */
}

static void notice(struct device *device, uint32_t port, uint32_t events)
{
	struct vsock_device *const vsock = (struct vsock_device *)device;
	struct stream *const stream = vsock->streams[port % VSOCK_MAX_STREAMS];

	if (stream && stream->host_port == port)
		stream_notice(stream, events);
}

static void reset(struct device *device)
{
	struct vsock_device *const vsock = (struct vsock_device *)device;

	vsock->reply_count = 0;
	for (size_t slot = 0; slot < vsock->slots_used; slot++)
		if (vsock->streams[slot])
			stream_abandon(vsock->streams[slot]);
	flush_streams(vsock);
}

static const struct device_type vsock_type = {
	.name = "vsock",
	.id = VIRTIO_ID_VSOCK,
	.queue_count = QUEUE_COUNT,
	.queue_size = 128,
	.serve = serve,
	.notice = notice,
	.reset = reset,
};

int vsock_device_init(struct vsock_device *vsock, const struct ram *ram, void *page)
{
	const struct virtio_vsock_config config = { VMM_GUEST_CID };

	*vsock = (struct vsock_device){};
	TRY(device_init(&vsock->device, &vsock_type, ram, page));
	device_set_config(&vsock->device, &config, sizeof(config));
	return 0;
}

/* The guest may remember a closed connection for a while, so a port is not soon used again. */
static int add_stream(struct vsock_device *vsock, uint32_t guest_port, int *socket)
{
	uint32_t slot = 0, port;

	while (slot < VSOCK_MAX_STREAMS && vsock->streams[slot])
		slot++;
	if (slot == VSOCK_MAX_STREAMS)
		return fail(EMFILE, "the guest has %d connections already", VSOCK_MAX_STREAMS);
	port = FIRST_HOST_PORT +
	       (vsock->connections++ * VSOCK_MAX_STREAMS + slot) % FIRST_HOST_PORT;
	TRY(device_watch(&vsock->device, *socket, EPOLLIN | EPOLLOUT, port));
	vsock->streams[slot] = allocated(malloc(sizeof(struct stream)));
	*vsock->streams[slot] = (struct stream){
		.host_port = port,
		.guest_port = guest_port,
		.socket = fd_take(socket),
	};
	if (slot >= vsock->slots_used)
		vsock->slots_used = slot + 1;
	device_wake(&vsock->device);
	return 0;
}

int vsock_device_connect(struct vsock_device *vsock, uint32_t port, int socket)
{
	autoclose int owned = socket;
	int type, result;

	if (getsockopt(socket, SOL_SOCKET, SO_TYPE, &type, &(socklen_t){ sizeof(type) }) < 0 ||
	    type != SOCK_STREAM)
		return fail(EINVAL, "the descriptor is not a stream socket");
	pthread_mutex_lock(&vsock->device.lock);
	result = add_stream(vsock, port, &owned);
	pthread_mutex_unlock(&vsock->device.lock);
	return result;
}

void vsock_device_resume(struct vsock_device *vsock, uint32_t waiting_port)
{
	vsock->waiting_port = waiting_port;
	vsock->guest_listens = true;
}

int vsock_device_greet(struct vsock_device *vsock)
{
	struct vmm_greeting *const greeting = &vsock->greeting;

	if (getrandom(greeting->seed, sizeof(greeting->seed), 0) != sizeof(greeting->seed))
		return fail_errno("seed the guest");
	vsock->greeting_due = true;
	return 0;
}
