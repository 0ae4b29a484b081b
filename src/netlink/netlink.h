/*
 * A routing netlink socket, tied to one network namespace for its life. The functions of link.h,
 * address.h and route.h fail with the kernel's reason alone; the caller says what it was doing.
 */
#pragma once

#include <libmnl/libmnl.h>
#include <stdint.h>
#include <stdio.h>

#include "base/memory.h"

/* The zero value is closed. */
struct netlink {
	struct mnl_socket *socket;
	uint32_t sequence;
	FILE *script; /* if set, commands are written here instead, for another kernel to run */
};

[[nodiscard]] int netlink_open(struct netlink *netlink);

/* The same for a protocol other than routing. */
[[nodiscard]] int netlink_open_protocol(struct netlink *netlink, int protocol);

/* The same in another network namespace, which the calling thread visits for a moment. */
[[nodiscard]] int netlink_open_in(struct netlink *netlink, int netns);

void netlink_close(struct netlink *netlink);
#define autonetlink [[gnu::cleanup(netlink_close)]]

/* Returns a descriptor of the calling thread's network namespace. */
[[nodiscard]] int netns_open_own(void);

/* The rest is for this directory. */

/* Room for any request made here: none has an attribute of unbounded size. */
union request {
	struct nlmsghdr header;
	char bytes[512];
};

/* Starts a request with `body`, the fixed part that precedes its attributes. */
struct nlmsghdr *request_start(union request *request, uint16_t type, uint16_t flags,
                               const void *body, size_t size);

/* Each is a struct nlmsghdr. */
typedef LIST(const void *) reply_list;

/* Sends a request and collects the replies. A dump is a consistent one. */
[[nodiscard]] int netlink_query(struct netlink *netlink, struct nlmsghdr *request,
                                struct arena *arena, reply_list *out);

/* The same for everything of one type. `body_size` is that of the request's fixed part. */
[[nodiscard]] int netlink_dump(struct netlink *netlink, uint16_t type, size_t body_size,
                               struct arena *arena, reply_list *out);

/* Sends a request and waits for its acknowledgement. */
[[nodiscard]] int netlink_command(struct netlink *netlink, struct nlmsghdr *request);

/* An acknowledgement or the end of a dump, as a result. */
[[nodiscard]] int reply_outcome(const struct nlmsghdr *last);

/* A reply's attribute of that type, or nullptr. `body_size` is the size of its fixed part. */
const struct nlattr *attribute_find(const struct nlmsghdr *reply, size_t body_size, uint16_t type);

/* `attribute` may be nullptr. */
uint32_t attribute_u32(const struct nlattr *attribute, uint32_t otherwise);
