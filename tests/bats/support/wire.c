/*
 * wire serve ADDRESS PORT          tells each TCP and UDP client its own address
 * wire dns ADDRESS PORT            answers each query for an A record with 198.51.100.7
 * wire tcp|udp ADDRESS PORT        asks the first, and prints the address
 */
#include <arpa/inet.h>
#include <err.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
	ANSWER_SIZE = 3000, /* more than one frame holds */
	DNS_HEADER_SIZE = 12,
	PATIENCE_S = 10,
};

union endpoint {
	struct sockaddr any;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
};

/* Replaces the request in `data` with the answer, and returns that one's size. */
typedef size_t answerer(char *data, const union endpoint *client);

static size_t tell_address(char *data, const union endpoint *client)
{
	memset(data, 0, ANSWER_SIZE);
	if (client->any.sa_family == AF_INET)
		inet_ntop(AF_INET, &client->v4.sin_addr, data, ANSWER_SIZE);
	else if (IN6_IS_ADDR_V4MAPPED(&client->v6.sin6_addr))
		inet_ntop(AF_INET, &client->v6.sin6_addr.s6_addr[12], data, ANSWER_SIZE);
	else
		inet_ntop(AF_INET6, &client->v6.sin6_addr, data, ANSWER_SIZE);
	return ANSWER_SIZE;
}

static size_t resolve(char *data, const union endpoint *)
{
	static const unsigned char record[] = {
		0xc0, DNS_HEADER_SIZE, 0, 1, 0, 1, 0, 0, 0, 9, 0, 4, 198, 51, 100, 7
	};
	const size_t question_end = DNS_HEADER_SIZE + strlen(data + DNS_HEADER_SIZE) + 5;
	const char answers = (char)(data[question_end - 3] == 1);

	memcpy(data + 2, (char[]){ (char)0x81, (char)0x80, 0, 1, 0, answers, 0, 0, 0, 0 }, 10);
	memcpy(data + question_end, record, sizeof(record));
	return question_end + (answers ? sizeof(record) : 0);
}

/* Over TCP, a message is led by its size, as in DNS. */
static ssize_t receive_framed(int fd, char *data)
{
	uint16_t size;

	if (recv(fd, &size, sizeof(size), MSG_WAITALL) != sizeof(size) || ntohs(size) > ANSWER_SIZE)
		return -1;
	return recv(fd, data, ntohs(size), MSG_WAITALL);
}

static ssize_t send_framed(int fd, const char *data, size_t size)
{
	send(fd, &(uint16_t){ htons((uint16_t)size) }, sizeof(uint16_t), MSG_MORE | MSG_NOSIGNAL);
	return send(fd, data, size, MSG_NOSIGNAL);
}

[[noreturn]] static void serve(const union endpoint *where, answerer *answer)
{
	const int udp = socket(where->any.sa_family, SOCK_DGRAM, 0);
	const int tcp = socket(where->any.sa_family, SOCK_STREAM, 0);
	struct pollfd watched[] = { { udp, POLLIN, 0 }, { tcp, POLLIN, 0 } };

	if (bind(udp, &where->any, sizeof(*where)) < 0 ||
	    bind(tcp, &where->any, sizeof(*where)) < 0 || listen(tcp, 16) < 0)
		err(1, "listen");
	while (poll(watched, 2, -1) > 0) {
		char data[2 * ANSWER_SIZE] = "";
		union endpoint client;
		socklen_t size = sizeof(client);

		if (watched[0].revents) {
			if (recvfrom(udp, data, ANSWER_SIZE, 0, &client.any, &size) > 0)
				sendto(udp, data, answer(data, &client), 0, &client.any, size);
		} else {
			const int connection = accept(tcp, &client.any, &size);

			if (receive_framed(connection, data) > 0)
				send_framed(connection, data, answer(data, &client));
			close(connection);
		}
	}
	err(1, "poll");
}

static int ask(const union endpoint *whom, int type)
{
	const int fd = socket(whom->any.sa_family, type, 0);
	const struct timeval patience = { PATIENCE_S, 0 };
	char data[ANSWER_SIZE];
	ssize_t got;

	setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience));
	setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience));
	if (connect(fd, &whom->any, sizeof(*whom)) < 0 ||
	    (type == SOCK_STREAM ? send_framed(fd, "?", 1) : send(fd, "?", 1, 0)) < 0)
		err(1, "ask");
	got = type == SOCK_STREAM ? receive_framed(fd, data) : recv(fd, data, sizeof(data), 0);
	if (got != ANSWER_SIZE)
		err(1, "received %zd bytes", got);
	return puts(data) < 0;
}

int main(int argc, char **argv)
{
	union endpoint endpoint = { .v6 = {} };

	if (argc != 4)
		errx(2, "usage: wire serve|dns|tcp|udp ADDRESS PORT");
	if (inet_pton(AF_INET, argv[2], &endpoint.v4.sin_addr) == 1)
		endpoint.any.sa_family = AF_INET;
	else if (inet_pton(AF_INET6, argv[2], &endpoint.v6.sin6_addr) == 1)
		endpoint.any.sa_family = AF_INET6;
	endpoint.v4.sin_port = htons((uint16_t)strtoul(argv[3], nullptr, 10));
	if (strcmp(argv[1], "serve") == 0 || strcmp(argv[1], "dns") == 0)
		serve(&endpoint, argv[1][0] == 's' ? tell_address : resolve);
	return ask(&endpoint, strcmp(argv[1], "tcp") == 0 ? SOCK_STREAM : SOCK_DGRAM);
}
