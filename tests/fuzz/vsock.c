/*
 * A guest that sends the vsock device any packets, while the host connects, writes, reads and
 * closes. No backlog may outgrow its window, and no stream may outlive both of its ends.
 */
#include <sys/socket.h>

#include "base/fd.h"
#include "input.h"
#include "tests/unit/check.h"
#include "tests/unit/vmm_driver.h"
#include "vmm/control.h"
#include "vmm/virtio/vsock.h"

enum {
	RECEIVE,
	TRANSMIT,
	SOCKETS = 4,
	PORT = 7
};

static struct vsock_device vsock;
static uint8_t bytes[DRIVER_BUFFER_SIZE];

/* Mostly for a stream that exists, and repeated, so that windows fill. */
static void send_packets(struct input *input, const struct stream *stream)
{
	struct virtio_vsock_hdr header = { VMM_GUEST_CID, 2, PORT,
		                           stream ? stream->host_port : VMM_READY_PORT,
		                           .type = VIRTIO_VSOCK_TYPE_STREAM };
	const unsigned repeats = 1 + input_take(input, 1) % 32;
	const size_t spoiled = input_take(input, 1);
	size_t size;

	header.op = input_take(input, 1) % 9;
	header.flags = input_take(input, 1);
	header.len = input_take(input, 2) % (sizeof(bytes) - sizeof(header));
	header.buf_alloc = input_take(input, 2);
	header.fwd_cnt = input_take(input, 2);
	size = spoiled == sizeof(header) ? header.len : sizeof(header) + header.len;
	memcpy(bytes, &header, sizeof(header));
	if (spoiled < sizeof(header))
		bytes[spoiled] = (uint8_t)input_take(input, 1);
	for (unsigned i = 0; i < repeats && driver_has_room(TRANSMIT); i++) {
		driver_add(TRANSMIT, bytes, size);
		driver_notify();
		driver_take(TRANSMIT, nullptr);
	}
}

static void reconnect(int *socket)
{
	int pair[2];

	fd_close(socket);
	CHECK(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, pair) == 0);
	CHECK(setsockopt(pair[1], SOL_SOCKET, SO_SNDBUF, &(int){ 1 }, sizeof(int)) == 0);
	*socket = pair[0];
	CHECK(vsock_device_connect(&vsock, PORT, pair[1]) == 0 ||
	      vsock.slots_used == VSOCK_MAX_STREAMS);
}

static void receive_packets(size_t buffer_size)
{
	struct virtio_vsock_hdr header;
	size_t size;

	for (const uint8_t *packet; (packet = driver_take(RECEIVE, &size));) {
		memcpy(&header, packet, sizeof(header));
		CHECK(size == sizeof(header) + header.len && header.dst_cid == VMM_GUEST_CID);
	}
	while (driver_has_room(RECEIVE))
		driver_add(RECEIVE, nullptr, buffer_size);
}

static void act(struct input *input, int *sockets)
{
	const unsigned choice = input_take(input, 1), index = (choice >> 4) % SOCKETS;

	switch (choice % 8) {
	case 0:
		reconnect(&sockets[index]);
		break;
	case 1:
		send(sockets[index], bytes, input_take(input, 2) % sizeof(bytes), MSG_NOSIGNAL);
		break;
	case 2:
		recv(sockets[index], bytes, input_take(input, 2) % sizeof(bytes), 0);
		break;
	case 3:
		shutdown(sockets[index], (int)input_take(input, 1) % 3);
		break;
	case 4:
		receive_packets(input_take(input, 2) % sizeof(bytes));
		break;
	default:
		send_packets(input, vsock.streams[index]);
	}
	driver_notify();
	driver_take(TRANSMIT, nullptr);
	for (size_t slot = 0; slot < vsock.slots_used; slot++)
		CHECK(!vsock.streams[slot] || vsock.streams[slot]->backlog_size <= STREAM_WINDOW);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct input input = { data, size };
	int sockets[SOCKETS] = { -1, -1, -1, -1 };

	driver_prepare();
	CHECK(vsock_device_init(&vsock, &driver.ram, driver.page) == 0);
	driver_configure(&vsock.device, DRIVER_RING_FEATURES);
	driver_start();
	while (input.size > 0)
		act(&input, sockets);

	FOREACH_IN_TABLE (socket, sockets)
		fd_close(socket);
	driver_configure(&vsock.device, DRIVER_RING_FEATURES);
	driver_start();
	for (unsigned turn = 0; vsock.slots_used > 0; turn++)
		CHECK(turn < VSOCK_MAX_STREAMS && !driver_notify());
	driver_finish();
	return 0;
}
