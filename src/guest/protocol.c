#include "guest/protocol.h"

#include <linux/filter.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>

#include "base/json.h"
#include "base/socket.h"

struct header {
	uint32_t operation, value;
	uint32_t id_size, json_size, filter_size, padding;
	struct timespec sent;
};

static int gone(void)
{
	return fail(EPIPE, "the connection between host and guest has ended");
}

static int send_exactly(int connection, const void *data, size_t size)
{
	return socket_send(connection, data, size, -1) < 0 ? gone() : 0;
}

static int receive_exactly(int connection, int timeout_ms, void *data, size_t size)
{
	for (size_t done = 0; done < size;) {
		const int ready = timeout_ms < 0 ? 1 : fd_wait(connection, POLLIN, timeout_ms);
		ssize_t got;

		if (ready <= 0)
			return fail(ETIMEDOUT, "the guest has not answered for %d s",
			            timeout_ms / 1000);
		got = TEMP_FAILURE_RETRY(read(connection, (char *)data + done, size - done));
		if (got <= 0)
			return gone();
		done += (size_t)got;
	}
	return 0;
}

int guest_request_send(int connection, const struct guest_request *request)
{
	const struct buffer parts[] = {
		{ (char *)request->id, request->id ? strlen(request->id) : 0 },
		request->json,
		request->filter,
	};
	struct header header = { request->operation, request->value, (uint32_t)parts[0].size,
		                 (uint32_t)parts[1].size, (uint32_t)parts[2].size };
	autofree char *message =
		allocated(malloc(sizeof(header) + parts[0].size + parts[1].size + parts[2].size));
	char *end = message + sizeof(header);

	clock_gettime(CLOCK_REALTIME, &header.sent);
	memcpy(message, &header, sizeof(header));
	/* In one piece, since each costs the guest an interrupt. */
	FOREACH_IN_TABLE (part, parts)
		if (part->size > 0)
			end = mempcpy(end, part->data, part->size);
	return send_exactly(connection, message, (size_t)(end - message));
}

static int receive_part(struct arena *arena, int connection, uint32_t size, size_t limit,
                        struct buffer *out)
{
	if (size > limit)
		return fail(E2BIG, "a request is larger than the limit of %zu bytes", limit);
	*out = (struct buffer){ arena_alloc(arena, (size_t)size + 1, 1), size };
	return receive_exactly(connection, -1, out->data, size);
}

int guest_request_receive(struct arena *arena, int connection, struct guest_request *out)
{
	struct header header;
	struct buffer id;

	TRY(receive_exactly(connection, -1, &header, sizeof(header)));
	TRY(receive_part(arena, connection, header.id_size, NAME_MAX, &id));
	TRY(receive_part(arena, connection, header.json_size, JSON_MAX_SIZE, &out->json));
	TRY(receive_part(arena, connection, header.filter_size,
	                 BPF_MAXINSNS * sizeof(struct sock_filter), &out->filter));
	out->operation = (enum guest_operation)header.operation;
	out->value = header.value;
	out->sent = header.sent;
	out->id = id.data;
	return 0;
}

int guest_reply_send(int connection, enum guest_outcome outcome, uint32_t value)
{
	struct guest_reply reply = { outcome, value };

	if (outcome == GUEST_FAILED)
		(void)snprintf(reply.text, sizeof(reply.text), "%s", error_text());
	return send_exactly(connection, &reply, sizeof(reply));
}

int guest_reply_receive(int connection, int timeout_ms, struct guest_reply *out)
{
	TRY(receive_exactly(connection, timeout_ms, out, sizeof(*out)));
	out->text[sizeof(out->text) - 1] = '\0';
	/* The guest chooses only between the two statuses that a missing program can have. */
	if (out->outcome == GUEST_FAILED)
		return fail(out->value == ENOENT ? ENOENT : EIO, "%s", out->text);
	if (out->outcome < GUEST_DONE || out->outcome > GUEST_EXITED)
		return fail(EPROTO, "the guest sent a malformed reply");
	return 0;
}
