/* virtio-vsock, for connections that the host starts. control.h has the rules. */
#pragma once

#include "vmm/control.h"
#include "vmm/virtio/device.h"
#include "vmm/virtio/stream.h"

enum {
	VSOCK_MAX_STREAMS = 1024,
	VSOCK_MAX_REPLIES = 64,
};

struct vsock_device {
	struct device device;
	_Atomic bool guest_listens; /* may be read without the lock */
	uint32_t connections;       /* ever made */

	uint32_t waiting_port; /* the guest's end of its connection to VMM_READY_PORT */
	struct vmm_greeting greeting;
	bool greeting_due;

	/* A host port, modulo the size of this table, is its stream's slot. */
	struct stream *streams[VSOCK_MAX_STREAMS];
	size_t slots_used, next_turn;

	/* Answers to packets that belong to no stream. While it is full, the guest has to wait. */
	struct virtio_vsock_hdr replies[VSOCK_MAX_REPLIES];
	size_t reply_count;
};

[[nodiscard]] int vsock_device_init(struct vsock_device *vsock, const struct ram *ram, void *page);

/* For any thread. Takes `socket`, even on failure. */
[[nodiscard]] int vsock_device_connect(struct vsock_device *vsock, uint32_t port, int socket);

/* Both before the device's thread starts. A guest that was saved had already said "ready". */
void vsock_device_resume(struct vsock_device *vsock, uint32_t waiting_port);
[[nodiscard]] int vsock_device_greet(struct vsock_device *vsock);
