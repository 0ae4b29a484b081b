#include "sandbox/lookups.h"

#include <arpa/nameser.h>
#include <ctype.h>
#include <netinet/in.h>
#include <stdio.h>

#include "base/fd.h"
#include "base/text.h"

void lookups_listen(struct lookups *lookups)
{
	const struct sockaddr_in address = { AF_INET,
		                             htons(NS_DEFAULTPORT),
		                             { htonl(INADDR_LOOPBACK) } };
	const int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);

	lookups->count = 0;
	lookups->socket = fd;
	if (fd < 0 || bind(fd, (const struct sockaddr *)&address, sizeof(address)) < 0 ||
	    fcntl(fd, F_SETOWN, getpid()) < 0 || fcntl(fd, F_SETFL, O_ASYNC | O_NONBLOCK) < 0)
		fd_close(&lookups->socket);
}

/* Returns whether the question holds a host's name, with nothing in it that a terminal obeys. */
static bool read_name(const unsigned char *at, const unsigned char *end, char *name)
{
	const char *const limit = name + LOOKUPS_NAME_SIZE;

	while (at < end && *at != 0 && *at < end - at && *at < limit - name) {
		for (int left = *at++; left > 0; left--, at++) {
			if (!isalnum(*at) && *at != '-' && *at != '_')
				return false;
			*name++ = (char)tolower(*at);
		}
		*name++ = '.';
		if (at < end && *at == 0) {
			name[-1] = '\0';
			return true;
		}
	}
	return false;
}

static void note(struct lookups *lookups, const unsigned char *query, size_t size)
{
	char *name = lookups->names[lookups->count];

	if (lookups->count == LOOKUPS_MAX_NAMES ||
	    !read_name(query + NS_HFIXEDSZ, query + size, name) || !strchr(name, '.') ||
	    streq(strrchr(name, '.'), ".arpa"))
		return;
	for (size_t i = 0; i < lookups->count; i++)
		if (streq(lookups->names[i], name))
			return;
	lookups->count++;
}

void lookups_answer(struct lookups *lookups)
{
	union {
		HEADER header;
		unsigned char bytes[NS_PACKETSZ];
	} packet;
	struct sockaddr_in client;
	socklen_t length = sizeof(client);
	ssize_t size;

	while ((size = recvfrom(lookups->socket, &packet, sizeof(packet), 0,
	                        (struct sockaddr *)&client, &length)) >= 0) {
		if (size <= NS_HFIXEDSZ || packet.header.qr)
			continue;
		note(lookups, packet.bytes, (size_t)size);
		packet.header.qr = packet.header.ra = 1;
		packet.header.rcode = ns_r_nxdomain;
		sendto(lookups->socket, &packet, (size_t)size, 0, (struct sockaddr *)&client,
		       length);
	}
}

void lookups_report(const struct lookups *lookups)
{
	for (size_t i = 0; i < lookups->count; i++)
		(void)dprintf(STDERR_FILENO,
		              "agentbox: warning: denied %s: to allow it, add --allow %s\n",
		              lookups->names[i], lookups->names[i]);
}
