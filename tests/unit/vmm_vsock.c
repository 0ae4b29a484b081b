/* The vsock device, between a socket and a guest that the test plays. */
#include <sys/resource.h>
#include <sys/socket.h>

#include "base/fd.h"
#include "check.h"
#include "vmm/control.h"
#include "vmm/virtio/vsock.h"
#include "vmm_driver.h"

#define OP(name) VIRTIO_VSOCK_OP_##name

enum {
	RECEIVE,
	TRANSMIT,
	PORT = 7,
	HOST_CID = 2,
	PAYLOAD = 8192,
	RECEIVING = VIRTIO_VSOCK_SHUTDOWN_RCV,
	SENDING = VIRTIO_VSOCK_SHUTDOWN_SEND,
};

struct packet {
	struct virtio_vsock_hdr header;
	uint8_t data[PAYLOAD];
};

static struct vsock_device vsock;
static struct packet last;
/* The guest's side of the current connection. */
static struct {
	uint32_t host_port, window, consumed;
} guest;

static void send_packet(uint16_t op, uint32_t flags, const void *data, uint32_t size)
{
	struct packet packet = { { VMM_GUEST_CID, HOST_CID, PORT, guest.host_port, size,
		                   VIRTIO_VSOCK_TYPE_STREAM, op, flags, guest.window,
		                   guest.consumed } };

	if (data)
		memcpy(packet.data, data, size);
	driver_add(TRANSMIT, &packet, sizeof(packet.header) + (data ? size : 0));
	CHECK(!driver_notify());
	driver_take(TRANSMIT, nullptr);
}

/* Returns the operation of the next packet, which goes to `last`, or OP(INVALID). */
static uint16_t next_packet(void)
{
	const uint8_t *buffer;
	size_t size;

	while (driver_has_room(RECEIVE))
		driver_add(RECEIVE, nullptr, sizeof(last));
	CHECK(!driver_notify());
	buffer = driver_take(RECEIVE, &size);
	if (!buffer)
		return OP(INVALID);
	memcpy(&last, buffer, size);
	CHECK(last.header.src_cid == HOST_CID && last.header.dst_cid == VMM_GUEST_CID);
	CHECK(size == sizeof(last.header) + last.header.len);
	return last.header.op;
}

/* The small send buffer makes the device use its backlog early. */
static int start_connection(void)
{
	int pair[2];

	CHECK(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, pair) == 0);
	CHECK(setsockopt(pair[1], SOL_SOCKET, SO_SNDBUF, &(int){ PAYLOAD }, sizeof(int)) == 0);
	CHECK(vsock_device_connect(&vsock, PORT, pair[1]) == 0);
	return pair[0];
}

static void answer_connection(uint16_t op, uint32_t window)
{
	CHECK(next_packet() == OP(REQUEST) && last.header.dst_port == PORT);
	guest = (typeof(guest)){ last.header.src_port, window };
	send_packet(op, 0, nullptr, 0);
}

static int open_connection(uint32_t window)
{
	const int socket = start_connection();

	answer_connection(OP(RESPONSE), window);
	return socket;
}

static void check_all_closed(void)
{
	CHECK(next_packet() == OP(INVALID) && vsock.slots_used == 0);
}

static void check_end_of_file(int socket)
{
	CHECK(read(socket, &(char){}, 1) == 0);
}

static void test_connections_wait_for_the_guest(void)
{
	autoclose int socket = start_connection();

	CHECK(write(socket, "early", 5) == 5 && next_packet() == OP(INVALID));
	guest.host_port = VMM_READY_PORT + 1;
	send_packet(OP(REQUEST), 0, nullptr, 0);
	CHECK(next_packet() == OP(RST));
	CHECK(next_packet() == OP(INVALID));

	guest.host_port = VMM_READY_PORT;
	send_packet(OP(REQUEST), 0, nullptr, 0);
	CHECK(next_packet() == OP(RESPONSE));
	answer_connection(OP(RESPONSE), 100);
	CHECK(next_packet() == OP(RW) && last.header.len == 5 && !memcmp(last.data, "early", 5));
	send_packet(OP(RST), 0, nullptr, 0);

	guest.host_port = VMM_READY_PORT;
	send_packet(OP(REQUEST), 0, nullptr, 0);
	CHECK(next_packet() == OP(RST));
	check_all_closed();
}

static void test_a_refusal_is_a_clean_end_of_file(void)
{
	autoclose int socket = start_connection();

	CHECK(write(socket, "unread", 6) == 6);
	answer_connection(OP(RST), 0);
	check_end_of_file(socket);
	check_all_closed();
}

static void test_the_hosts_close_follows_its_bytes_within_the_guests_credit(void)
{
	int socket = open_connection(4);

	CHECK(write(socket, "abcdef", 6) == 6);
	fd_close(&socket);
	CHECK(next_packet() == OP(RW) && last.header.len == 4);
	CHECK(next_packet() == OP(SHUTDOWN) && last.header.flags == RECEIVING);
	guest.window = 2;
	send_packet(OP(CREDIT_UPDATE), 0, nullptr, 0);
	CHECK(next_packet() == OP(INVALID));
	guest.consumed = guest.window = 4;
	send_packet(OP(CREDIT_UPDATE), 0, nullptr, 0);
	CHECK(next_packet() == OP(RW) && last.header.len == 2 && !memcmp(last.data, "ef", 2));
	CHECK(next_packet() == OP(SHUTDOWN) && last.header.flags == (RECEIVING | SENDING));
	check_all_closed();
}

static void test_each_direction_closes_by_itself(void)
{
	autoclose int first = open_connection(100), second = -1;
	char got[4];

	CHECK(shutdown(first, SHUT_WR) == 0);
	CHECK(next_packet() == OP(SHUTDOWN) && last.header.flags == SENDING);
	send_packet(OP(RW), 0, "late", 4);
	CHECK(read(first, got, 4) == 4 && !memcmp(got, "late", 4));
	send_packet(OP(SHUTDOWN), RECEIVING | SENDING, nullptr, 0);
	CHECK(next_packet() == OP(RST));
	check_end_of_file(first);

	second = open_connection(100);
	send_packet(OP(SHUTDOWN), SENDING, nullptr, 0);
	check_end_of_file(second);
	CHECK(write(second, "late", 4) == 4 && next_packet() == OP(RW) && last.header.len == 4);
	send_packet(OP(RST), 0, nullptr, 0);
	check_all_closed();
}

static uint8_t byte_at(size_t position)
{
	return (uint8_t)(position % 251);
}

static void send_pattern(size_t *sent, uint32_t size)
{
	uint8_t data[PAYLOAD];

	for (size_t i = 0; i < size; i++)
		data[i] = byte_at((*sent)++);
	send_packet(OP(RW), 0, data, size);
}

/* Returns false at the end of the file. */
static bool read_pattern(int socket, size_t *received)
{
	uint8_t data[PAYLOAD];
	const ssize_t got = read(socket, data, 1 + random_below(sizeof(data)));

	CHECK(got >= 0 || errno == EAGAIN);
	for (ssize_t i = 0; i < got; i++)
		CHECK(data[i] == byte_at((*received)++));
	CHECK(!device_serve(&vsock.device, 0));
	return got != 0;
}

static void test_a_slow_reader_loses_nothing_when_the_guest_closes(void)
{
	autoclose int socket = open_connection(STREAM_WINDOW);
	size_t sent = 0, received = 0, allowed = STREAM_WINDOW;

	while (sent < 8 * (size_t)STREAM_WINDOW) {
		const uint32_t size = 1 + random_below(PAYLOAD);

		if (sent + size <= allowed)
			send_pattern(&sent, size);
		else if (next_packet() == OP(CREDIT_UPDATE))
			allowed = (size_t)last.header.fwd_cnt + last.header.buf_alloc;
		else
			CHECK(received < sent && read_pattern(socket, &received));
	}
	send_packet(OP(SHUTDOWN), RECEIVING | SENDING, nullptr, 0);
	CHECK(next_packet() == OP(RST) && sent - received > STREAM_WINDOW / 2);
	while (read_pattern(socket, &received))
		continue;
	CHECK(received == sent);
	check_all_closed();
}

static void test_a_guest_that_ignores_its_credit_is_reset(void)
{
	autoclose int socket = open_connection(STREAM_WINDOW);
	size_t sent = 0, received = 0;

	while (next_packet() != OP(RST)) {
		CHECK(sent < 2 * (size_t)STREAM_WINDOW);
		send_pattern(&sent, PAYLOAD);
	}
	while (read_pattern(socket, &received))
		continue;
	CHECK(received == sent - PAYLOAD);
	check_all_closed();
}

static void test_a_length_beyond_the_buffer_is_reset(void)
{
	autoclose int socket = open_connection(100);

	send_packet(OP(RW), 0, nullptr, 1);
	CHECK(next_packet() == OP(RST));
	check_end_of_file(socket);
	check_all_closed();
}

static void test_unread_resets_hold_the_guest_up_and_are_not_lost(void)
{
	unsigned sent = 0, resets = 0;

	for (; driver_has_room(TRANSMIT); sent++) {
		CHECK(sent <= VSOCK_MAX_REPLIES + 2 * DRIVER_QUEUE_SIZE);
		send_packet(OP(REQUEST), 0, nullptr, 0);
	}
	while (next_packet() == OP(RST))
		resets++;
	CHECK(resets == sent);
	while (driver_take(TRANSMIT, nullptr))
		continue;
}

static void test_streams_are_limited_and_a_reset_closes_them(void)
{
	autoclose int socket = open_connection(100);
	struct rlimit limit;
	int pair[2];

	CHECK(getrlimit(RLIMIT_NOFILE, &limit) == 0);
	limit.rlim_cur = limit.rlim_max;
	CHECK(setrlimit(RLIMIT_NOFILE, &limit) == 0);
	for (size_t i = 1; i < VSOCK_MAX_STREAMS; i++)
		close(start_connection());
	CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, pair) == 0);
	CHECK_FAILS(vsock_device_connect(&vsock, PORT, pair[0]), EMFILE, "connections");
	check_end_of_file(pair[1]);
	CHECK(pipe(pair) == 0);
	CHECK_FAILS(vsock_device_connect(&vsock, PORT, pair[0]), EINVAL, "not a stream socket");

	driver_write(VIRTIO_MMIO_STATUS, 0);
	check_end_of_file(socket);
	CHECK(vsock.slots_used == 0);
}

int main(void)
{
	driver_prepare();
	CHECK(vsock_device_init(&vsock, &driver.ram, driver.page) == 0);
	driver_configure(&vsock.device, DRIVER_RING_FEATURES);
	driver_start();
	test_connections_wait_for_the_guest();
	test_a_refusal_is_a_clean_end_of_file();
	test_the_hosts_close_follows_its_bytes_within_the_guests_credit();
	test_each_direction_closes_by_itself();
	test_a_slow_reader_loses_nothing_when_the_guest_closes();
	test_a_guest_that_ignores_its_credit_is_reset();
	test_a_length_beyond_the_buffer_is_reset();
	test_unread_resets_hold_the_guest_up_and_are_not_lost();
	test_streams_are_limited_and_a_reset_closes_them();
	return 0;
}
