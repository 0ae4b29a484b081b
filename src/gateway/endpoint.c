#include "gateway/endpoint.h"

#include <ifaddrs.h>
#include <string.h>

#include "base/error.h"
#include "base/fd.h"

enum {
	V4_OFFSET = sizeof(struct in6_addr) - sizeof(struct in_addr)
};

bool address_is_loopback(const struct in6_addr *address)
{
	return IN6_IS_ADDR_V4MAPPED(address) ? address->s6_addr[V4_OFFSET] == IN_LOOPBACKNET
	                                     : IN6_IS_ADDR_LOOPBACK(address);
}

struct address_text address_format(const struct in6_addr *address)
{
	struct address_text out;

	if (IN6_IS_ADDR_V4MAPPED(address))
		inet_ntop(AF_INET, &address->s6_addr[V4_OFFSET], out.text, sizeof(out.text));
	else
		inet_ntop(AF_INET6, address, out.text, sizeof(out.text));
	return out;
}

struct endpoint endpoint_from(const struct sockaddr *address)
{
	const struct sockaddr_in *v4 = (const void *)address;
	const struct sockaddr_in6 *v6 = (const void *)address;

	if (address->sa_family == AF_INET)
		return (struct endpoint){ address_from_v4(&v4->sin_addr), ntohs(v4->sin_port) };
	return (struct endpoint){ v6->sin6_addr, ntohs(v6->sin6_port) };
}

int endpoint_parse(const char *address, uint16_t port, struct endpoint *out)
{
	out->port = port;
	return host_address_parse(address, &out->address)
	               ? 0
	               : fail(EINVAL, "\"%s\" is not an IP address", address);
}

static union socket_address socket_address_of(const struct endpoint *endpoint)
{
	const uint16_t port = htons(endpoint->port);

	if (IN6_IS_ADDR_V4MAPPED(&endpoint->address))
		return (union socket_address){
			.v4 = { AF_INET, port, { endpoint->address.s6_addr32[3] } },
		};
	return (union socket_address){ .v6 = { AF_INET6, port, .sin6_addr = endpoint->address } };
}

int endpoint_of_socket(int socket, struct endpoint *out)
{
	union socket_address address = { .v6 = {} };

	if (getsockname(socket, &address.any, &(socklen_t){ sizeof(address) }) < 0)
		return fail_errno("read a socket's address");
	*out = endpoint_from(&address.any);
	return 0;
}

int socket_enable(int socket, int level, int option)
{
	if (setsockopt(socket, level, option, &(int){ 1 }, sizeof(int)) < 0)
		return fail_errno("set socket option %d of level %d", option, level);
	return 0;
}

int endpoint_listen(const struct endpoint *endpoint)
{
	const union socket_address address = socket_address_of(endpoint);
	autoclose int fd =
		socket(address.any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

	if (fd < 0 || socket_enable(fd, SOL_SOCKET, SO_REUSEADDR) < 0 ||
	    bind(fd, &address.any, sizeof(address)) < 0 || listen(fd, SOMAXCONN) < 0)
		return fail_errno("listen on %s port %u", address_format(&endpoint->address).text,
		                  endpoint->port);
	return fd_take(&fd);
}

int endpoint_connect(const struct endpoint *endpoint)
{
	const union socket_address address = socket_address_of(endpoint);
	autoclose int fd =
		socket(address.any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

	if (fd < 0 || (connect(fd, &address.any, sizeof(address)) < 0 && errno != EINPROGRESS))
		return fail_errno("connect");
	return fd_take(&fd);
}

int addresses_collect(struct arena *arena, in6_list *out)
{
	struct ifaddrs *all;

	if (getifaddrs(&all) < 0)
		return fail_errno("list the network's addresses");
	for (const struct ifaddrs *entry = all; entry; entry = entry->ifa_next) {
		const struct sockaddr *address = entry->ifa_addr;

		if (address && (address->sa_family == AF_INET || address->sa_family == AF_INET6))
			*LIST_APPEND(arena, *out) = endpoint_from(address).address;
	}
	freeifaddrs(all);
	return 0;
}

bool addresses_contain(in6_list list, const struct in6_addr *address)
{
	FOREACH (item, list)
		if (IN6_ARE_ADDR_EQUAL(item, address))
			return true;
	return false;
}
