/* Guest addresses, virtqueues and the MMIO transport, with a driver that breaks each rule. */
#include "check.h"
#include "vmm/virtio/entropy.h"
#include "vmm_driver.h"

enum {
	NEXT = VRING_DESC_F_NEXT,
	WRITE = VRING_DESC_F_WRITE,
	INDIRECT = VRING_DESC_F_INDIRECT,
	TABLE = DRIVER_RAM_SIZE / 2,
	END = DRIVER_RAM_SIZE,
};

static struct device device;
static struct vring *const ring = &driver.queues[0].ring;

static void restart(void)
{
	driver_configure(&device, DRIVER_RING_FEATURES);
	driver_start();
	driver_was_interrupted();
}

static void check_fault(const char *part)
{
	const char *const fault = driver_notify();

	CHECK_THAT(fault && strstr(fault, part), "expected \"%s\", got \"%s\"", part,
	           fault ? fault : "no fault");
	CHECK(ring->used->idx == 0);
}

static void test_only_ram_is_translated(void)
{
	static uint8_t bytes[200];
	const struct ram ram = { { { 0, 100, bytes }, { RAM_HOLE_END, 100, bytes + 100 } } };

	CHECK(ram_at(&ram, 0, 100) == bytes && ram_at(&ram, RAM_HOLE_END + 99, 1) == bytes + 199);
	CHECK(!ram_at(&ram, 99, 2) && !ram_at(&ram, 100, 0) && !ram_at(&ram, RAM_HOLE_END - 1, 2));
	CHECK(!ram_at(&ram, 1, UINT64_MAX) && !ram_at(&ram, UINT64_MAX, 2));
}

static void test_spans_cross_buffers(void)
{
	char a[] = "abc", b[] = "defg", text[6] = "";
	struct iovec items[] = { { a, 3 }, { a, 0 }, { b, 4 } };
	struct span span = { items, 3, 7 };

	span_skip(&span, 1);
	span_limit(&span, 5);
	CHECK(!span_read(&span, text, 6) && span_read(&span, text, 3));
	CHECK_TEXT(text, "bcd");
	CHECK(!span_write(&span, "XYZ", 3) && span_write(&span, "XY", 2) && span.size == 0);
	CHECK_TEXT(b, "dXYg");
}

static void test_malformed_chains_are_refused(void)
{
	static const struct {
		const char *fault;
		struct vring_desc direct[2], indirect;
	} cases[] = {
		{ "outside memory", { { END - 1, 2, WRITE } } },
		{ "outside memory", { { UINT64_MAX, 2, WRITE } } },
		{ "outside memory", { { 0, UINT32_MAX, WRITE } } },
		{ "outside its table", { { TABLE, 1, NEXT, DRIVER_QUEUE_SIZE } } },
		{ "loops", { { TABLE, 1, NEXT, 1 }, { TABLE, 0, NEXT, 0 } } },
		{ "follows a writable", { { TABLE, 1, WRITE | NEXT, 1 }, { TABLE, 1 } } },
		{ "malformed", { { END - 16, 32, INDIRECT } } },
		{ "malformed", { { TABLE, 17, INDIRECT } } },
		{ "malformed", { { TABLE, 16, INDIRECT | NEXT, 1 } } },
		{ "malformed", { { TABLE, 16, INDIRECT } }, { TABLE, 16, INDIRECT } },
		{ "outside its table", { { TABLE, 0, INDIRECT } } },
		{ "outside its table", { { TABLE, 16, INDIRECT } }, { 0, 1, NEXT, 1 } },
		{ "loops", { { TABLE, 16, INDIRECT } }, { 0, 1, NEXT, 0 } },
	};

	FOREACH_IN_TABLE (bad, cases) {
		restart();
		memcpy(ring->desc, bad->direct, sizeof(bad->direct));
		memcpy(ram_at(&driver.ram, TABLE, 16), &bad->indirect, 16);
		driver_offer(0, 0);
		check_fault(bad->fault);
	}
	restart();
	driver_offer(0, DRIVER_QUEUE_SIZE);
	check_fault("outside its table");
	restart();
	ring->avail->idx = DRIVER_QUEUE_SIZE + 1;
	check_fault("more requests");
}

static void test_a_chain_may_end_in_an_unaligned_table(void)
{
	const struct vring_desc table[] = { { END - 8, 8, WRITE | NEXT, 1 },
		                            { END - 32, 4, WRITE } };
	struct chain chain;

	restart();
	memcpy(ram_at(&driver.ram, TABLE + 1, sizeof(table)), table, sizeof(table));
	ring->desc[3] = (struct vring_desc){ TABLE, 1, NEXT, 5 };
	ring->desc[5] = (struct vring_desc){ TABLE + 1, sizeof(table), INDIRECT };
	driver_offer(0, 3);
	CHECK(virtqueue_pop(&device.queues[0], &chain) && chain.head == 3);
	CHECK(chain.readable.size == 1 && chain.writable.count == 2 && chain.writable.size == 12);
	CHECK(driver_address(chain.writable.items[1].iov_base) == END - 32);
}

static void test_bad_layouts_are_refused(void)
{
	static const struct {
		uint32_t offset, value;
		const char *fault;
	} cases[] = {
		{ VIRTIO_MMIO_QUEUE_NUM, 0, "size" },
		{ VIRTIO_MMIO_QUEUE_NUM, 6, "size" },
		{ VIRTIO_MMIO_QUEUE_NUM, 16, "size" },
		{ VIRTIO_MMIO_QUEUE_NUM, 0x10008, "size" },
		{ VIRTIO_MMIO_QUEUE_DESC_LOW, END - 16, "ring" },
		{ VIRTIO_MMIO_QUEUE_DESC_HIGH, UINT32_MAX, "ring" },
		{ VIRTIO_MMIO_QUEUE_AVAIL_LOW, TABLE + 1, "ring" },
		/* In these two, only the event index lies outside. */
		{ VIRTIO_MMIO_QUEUE_AVAIL_LOW, END - 4 - 2 * DRIVER_QUEUE_SIZE, "ring" },
		{ VIRTIO_MMIO_QUEUE_USED_LOW, END - 4 - 8 * DRIVER_QUEUE_SIZE, "ring" },
	};

	FOREACH_IN_TABLE (bad, cases) {
		driver_configure(&device, DRIVER_RING_FEATURES);
		driver_write(bad->offset, bad->value);
		driver_start();
		check_fault(bad->fault);
	}
}

static void test_a_running_queue_keeps_its_layout(void)
{
	size_t written;

	restart();
	driver_write(VIRTIO_MMIO_QUEUE_NUM, 0x8000);
	driver_write(VIRTIO_MMIO_QUEUE_USED_LOW, END);
	driver_write(VIRTIO_MMIO_QUEUE_READY, 1);
	driver_write(VIRTIO_MMIO_STATUS, VIRTIO_CONFIG_S_ACKNOWLEDGE);
	driver_start();
	driver_add(0, nullptr, 16);
	CHECK(!driver_notify() && driver_take(0, &written) && written == 16);

	driver_write(VIRTIO_MMIO_QUEUE_READY, 0);
	driver_write(VIRTIO_MMIO_QUEUE_READY, 1);
	driver_add(0, nullptr, 16);
	CHECK(!driver_notify() && !driver_take(0, nullptr) &&
	      !driver_read(VIRTIO_MMIO_QUEUE_READY));
}

static void test_features_must_have_been_offered(void)
{
	const uint64_t bad[] = { 0, DRIVER_RING_FEATURES | FEATURE(VIRTIO_F_RING_PACKED) };

	FOREACH_IN_TABLE (features, bad) {
		driver_configure(&device, *features);
		CHECK(!(driver_read(VIRTIO_MMIO_STATUS) & VIRTIO_CONFIG_S_FEATURES_OK));
		driver_start();
		driver_add(0, nullptr, 16);
		CHECK(!driver_notify() && !driver_take(0, nullptr));
	}
}

static void test_event_indexes_across_the_wrap(void)
{
	restart();
	for (unsigned i = 0; i < UINT16_MAX + 10; i++) {
		const bool wanted = i % 3 == 0;
		uint16_t notify_at;

		vring_used_event(ring) = (uint16_t)(wanted ? i : i + 1);
		driver_add(0, nullptr, 0);
		CHECK(!driver_notify() && driver_take(0, nullptr) &&
		      driver_was_interrupted() == wanted);
		memcpy(&notify_at, &ring->used->ring[DRIVER_QUEUE_SIZE], sizeof(notify_at));
		CHECK(notify_at == ring->avail->idx);
	}
}

/* Serves a guest that offers its requests again as fast as they are taken. */
static void serve_endless(struct device *served)
{
	struct chain chain;

	while (virtqueue_pop(&served->queues[0], &chain)) {
		virtqueue_push(&served->queues[0], chain.head, 0);
		driver_offer(0, chain.head);
	}
}

static void test_a_turn_ends_and_the_next_needs_no_notification(void)
{
	struct device_type endless = entropy_type;

	endless.serve = serve_endless;
	device.type = &endless;
	restart();
	driver_add(0, nullptr, 1);
	CHECK(!driver_notify() && ring->used->idx == DRIVER_QUEUE_SIZE);
	CHECK(!device_serve(&device, 0) && ring->used->idx == 2 * DRIVER_QUEUE_SIZE);
	device.type = &entropy_type;
}

int main(void)
{
	driver_prepare();
	CHECK(device_init(&device, &entropy_type, &driver.ram, driver.page) == 0);
	test_only_ram_is_translated();
	test_spans_cross_buffers();
	test_malformed_chains_are_refused();
	test_a_chain_may_end_in_an_unaligned_table();
	test_bad_layouts_are_refused();
	test_a_running_queue_keeps_its_layout();
	test_features_must_have_been_offered();
	test_event_indexes_across_the_wrap();
	test_a_turn_ends_and_the_next_needs_no_notification();
	return 0;
}
