#include "vmm/requests.h"

#include <poll.h>
#include <stdio.h>
#include <string.h>

#include "base/error.h"
#include "base/fd.h"
#include "base/socket.h"
#include "base/text.h"
#include "vmm/stop.h"

/* The names of the shares that a client has attached. */
struct holdings {
	struct arena arena;
	string_list names;
};

static int attach(struct machine *machine, const struct vmm_request *request, int *tree,
                  struct holdings *held)
{
	if (request->cache != VMM_CACHE_VOLUME && request->cache != VMM_CACHE_IMAGE)
		return fail(EINVAL, "there is no cache policy %u", request->cache);
	TRY(fs_device_attach(&machine->fs, request->name, fd_take(tree),
	                     request->cache == VMM_CACHE_IMAGE ? FS_CACHE_IMAGE : FS_CACHE_VOLUME));
	*LIST_APPEND(&held->arena, held->names) = arena_printf(&held->arena, "%s", request->name);
	return 0;
}

static void release(struct machine *machine, struct holdings *held)
{
	FOREACH (name, held->names)
		or_stop(fs_device_detach(&machine->fs, *name));
	arena_free(&held->arena);
}

static int perform(struct machine *machine, const struct vmm_request *request, int *fd,
                   struct holdings *held)
{
	if (!memchr(request->name, '\0', sizeof(request->name)))
		return fail(ENAMETOOLONG, "the request's name does not end");
	if ((*fd >= 0) == (request->operation == VMM_PING))
		return fail(EBADF, "the request has the wrong number of descriptors");
	switch (request->operation) {
	case VMM_ATTACH:
		return attach(machine, request, fd, held);
	case VMM_PING:
		return 0;
	case VMM_SET_TAP:
		return net_device_set_tap(&machine->net, fd_take(fd));
	case VMM_CONNECT:
		return vsock_device_connect(&machine->vsock, request->port, fd_take(fd));
	default:
		return fail(EINVAL, "there is no operation %u", request->operation);
	}
}

/* Returns false when the client is done. One that has left still has its requests performed. */
static bool answer(struct machine *machine, int client, struct holdings *held)
{
	struct {
		struct vmm_request request;
		char excess;
	} message;
	autoclose int fd = -1;
	const int size = socket_receive(client, &message, sizeof(message), &fd);
	struct vmm_reply reply = {};
	int result;

	if (size <= 0)
		return size == -EAGAIN || size == -ECONNRESET;
	result = size == sizeof(message.request) ? perform(machine, &message.request, &fd, held)
	                                         : fail(EPROTO, "the request has the wrong size");
	if (result < 0) {
		reply.error = -result;
		(void)snprintf(reply.text, sizeof(reply.text), "%s", error_text());
	}
	/* A client that lets its replies pile up must not hold up the others. */
	return socket_send(client, &reply, sizeof(reply), -1) != -EAGAIN;
}

static int accept_client(void)
{
	const int client = accept4(VMM_CONTROL_FD, nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK);

	if (client < 0 && errno != EAGAIN && errno != EINTR && errno != ECONNABORTED)
		stop("accept on the VMM's control socket: %s", strerror(errno));
	return client;
}

static void turn_away(void)
{
	static const struct vmm_reply full = { EMFILE, "it has too many containers and execs" };
	autoclose int client = accept_client();

	(void)!socket_send(client, &full, sizeof(full), -1);
}

void requests_run(void *context)
{
	struct pollfd watched[1 + REQUESTS_MAX_CLIENTS] = { { VMM_CONTROL_FD, POLLIN } };
	struct holdings held[ARRAY_SIZE(watched)];
	size_t count = 1;

	for (;;) {
		if (poll(watched, count, -1) < 0)
			continue;
		for (size_t i = count - 1; i > 0; i--)
			if (watched[i].revents && !answer(context, watched[i].fd, &held[i])) {
				close(watched[i].fd);
				release(context, &held[i]);
				watched[i] = watched[--count];
				held[i] = held[count];
			}
		if (watched[0].revents && count == ARRAY_SIZE(watched)) {
			turn_away();
		} else if (watched[0].revents) {
			watched[count] = (struct pollfd){ accept_client(), POLLIN };
			held[count] = (struct holdings){};
			count += watched[count].fd >= 0;
		}
	}
}
