#include "container/channel.h"

#include <string.h>

#include "base/fd.h"
#include "base/socket.h"

void message_close(struct message *message)
{
	fd_close(&message->fd);
}

int channel_pair(int *ours, int *theirs)
{
	return socket_pair(SOCK_SEQPACKET, ours, theirs);
}

/* A peer that has gone may have said why, so that is left for the next receive to find. */
static int transmit(int channel, const struct message *message, int fd)
{
	const int result = socket_send(channel, message, sizeof(*message), fd);

	return result == -EPIPE || result == -ECONNRESET ? 0 : result;
}

int channel_send(int channel, enum step step, int value, int fd)
{
	return transmit(channel, &(struct message){ .step = (int32_t)step, .value = value }, fd);
}

int channel_send_text(int channel, enum step step, int value, const char *text)
{
	struct message message = { .step = (int32_t)step, .value = value };

	if (!memccpy(message.text, text, '\0', sizeof(message.text)))
		return fail(ENAMETOOLONG, "\"%s\" is too long", text);
	return transmit(channel, &message, -1);
}

int channel_receive(int channel, struct message *out)
{
	int size, fd;

	/* A peer that ends with a message unread gives one reset, ahead of what it sent. */
	size = socket_receive(channel, out, sizeof(*out), &fd);
	if (size == -ECONNRESET)
		size = socket_receive(channel, out, sizeof(*out), &fd);
	out->fd = fd;
	if (size <= 0)
		return size < 0 ? size : STEP_ENDED;
	out->text[sizeof(out->text) - 1] = '\0';
	if (size != sizeof(*out) || out->step <= STEP_ENDED || out->step > STEP_LISTENER)
		return fail(EPROTO, "the container's process sent a malformed message");
	if (out->step == STEP_FAILED)
		return fail(out->value > 0 ? out->value : EIO, "%s", out->text);
	return out->step;
}

int channel_await_go(int channel, struct message *out)
{
	automessage struct message ignored = { .fd = -1 };
	const int step = channel_receive(channel, out ? out : &ignored);

	TRY(step);
	return step == STEP_GO ? 0 : fail(EPIPE, "the runtime has gone");
}
