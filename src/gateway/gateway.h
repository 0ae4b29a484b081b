/*
 * The gateway: one thread, jailed, that answers the sandbox's DNS queries and carries its TCP
 * connections. This is what all of its modules share, and its line to the monitor.
 */
#pragma once

#include <event2/event.h>

#include "gateway/link.h"
#include "policy/match.h"

struct gateway {
	struct arena arena; /* for what lasts as long as the process */
	const char *id;
	struct policy policy;
	struct event_base *loop;
	in6_list own_addresses; /* the host's and the outer namespace's */
};

extern struct gateway gateway;

/* Calls `handler` whenever `fd` is ready for `events`. */
struct event *gateway_watch(int fd, short events, event_callback_fn handler, void *context);

/* Waits for the monitor's reply. Returns the descriptor that came with it, if any, or else 0. */
[[nodiscard]] int gateway_ask(struct link_request request, struct link_reply *reply);

/* Ends the container, and gives error_text() as the reason. */
[[noreturn]] void gateway_fail(void);
