/* Addresses as a policy holds them, with IPv4 inside IPv6, and the sockets that go with them. */
#pragma once

#include <arpa/inet.h>

#include "policy/address.h"

struct endpoint {
	struct in6_addr address;
	uint16_t port;
};

union socket_address {
	struct sockaddr any;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
};

bool address_is_loopback(const struct in6_addr *address);

/* IPv4 is written as IPv4. */
struct address_text {
	char text[INET6_ADDRSTRLEN];
};
struct address_text address_format(const struct in6_addr *address);

/* `address` is of either IP family. */
struct endpoint endpoint_from(const struct sockaddr *address);
[[nodiscard]] int endpoint_parse(const char *address, uint16_t port, struct endpoint *out);
[[nodiscard]] int endpoint_of_socket(int socket, struct endpoint *out);

/* Each returns a TCP socket that does not block. */
[[nodiscard]] int endpoint_listen(const struct endpoint *endpoint);
[[nodiscard]] int endpoint_connect(const struct endpoint *endpoint);

[[nodiscard]] int socket_enable(int socket, int level, int option);

typedef LIST(struct in6_addr) in6_list;

/* Adds those of the caller's network namespace. */
[[nodiscard]] int addresses_collect(struct arena *arena, in6_list *out);
bool addresses_contain(in6_list list, const struct in6_addr *address);
