/*
 * How the monitor's child, before or after it has turned into the gateway, collects the descriptors
 * of enum gateway_fd. Each message on the link is the number of a slot, with its descriptor, or one
 * of the two that follow those numbers.
 */
#pragma once

#include "gateway/link.h"

enum {
	SLOT_COUNT = GATEWAY_FD_FORWARDS + MAX_FORWARDS,
	SLOTS_RUN_NOW,  /* become the gateway, which makes its CA and then collects the rest */
	SLOTS_COMPLETE, /* wait for the first packet */
};

struct slots {
	int fds[SLOT_COUNT]; /* negative for none */
	size_t count;
};

/* Returns once there is work for a gateway. If the monitor goes first, it kills init and exits. */
void slots_await_work(struct slots *slots);

/* Gives each descriptor the number of its slot, and closes all others but 0 to 2. */
[[nodiscard]] int slots_arrange(struct slots *slots);
