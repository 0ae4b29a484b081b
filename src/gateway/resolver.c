#include "gateway/resolver.h"

#include <ares.h>

#include "gateway/names.h"

enum {
	TIMEOUT_MS = 2000,
	TRIES = 2,
};

static ares_channel channel;
static struct event *timer;
static LIST(void *) watches; /* each is a struct event, or nullptr for a free place */

static void set_timer(void)
{
	struct timeval wait;

	if (ares_timeout(channel, nullptr, &wait))
		event_add(timer, &wait);
}

static void on_event(int fd, short events, void *)
{
	ares_process_fd(channel, events & EV_READ ? fd : ARES_SOCKET_BAD,
	                events & EV_WRITE ? fd : ARES_SOCKET_BAD);
	set_timer();
}

static void on_socket_change(void *, int fd, int reads, int writes)
{
	void **place = nullptr;

	FOREACH (watch, watches) {
		if (*watch && event_get_fd(*watch) == fd) {
			event_free(*watch);
			*watch = nullptr;
		}
		if (!*watch)
			place = watch;
	}
	if (reads || writes)
		*(place ? place : LIST_APPEND(&gateway.arena, watches)) =
			gateway_watch(fd, (short)((reads ? EV_READ : 0) | (writes ? EV_WRITE : 0)),
		                      on_event, nullptr);
}

int resolver_open(int resolv_conf)
{
	struct ares_options options = {
		.timeout = TIMEOUT_MS,
		.tries = TRIES,
		.ndots = 1, /* so no search domain gets to answer for an allowed name first */
		.lookups = (char *)"b",
		.sock_state_cb = on_socket_change,
		.resolvconf_path = arena_printf(&gateway.arena, "/proc/self/fd/%d", resolv_conf),
	};
	const int status = ares_init_options(&channel, &options,
	                                     ARES_OPT_TIMEOUTMS | ARES_OPT_TRIES | ARES_OPT_NDOTS |
	                                             ARES_OPT_LOOKUPS | ARES_OPT_SOCK_STATE_CB |
	                                             ARES_OPT_RESOLVCONF);

	if (status != ARES_SUCCESS)
		return fail(EIO, "set up the resolver: %s", ares_strerror(status));
	timer = allocated(evtimer_new(gateway.loop, on_event, nullptr));
	return 0;
}

static void add_address(struct lookup *lookup, struct in6_addr address)
{
	if (lookup->count < MAX_ADDRESSES)
		lookup->addresses[lookup->count++] = address;
}

static void on_answer(void *context, int status, int, struct ares_addrinfo *answer)
{
	static const int families[] = { AF_INET, AF_INET6 };
	struct lookup *lookup = context;

	FOREACH_IN_TABLE (family, families)
		for (const struct ares_addrinfo_node *node = answer ? answer->nodes : nullptr; node;
		     node = node->ai_next)
			if (node->ai_family == *family)
				add_address(lookup, endpoint_from(node->ai_addr).address);
	if (answer)
		ares_freeaddrinfo(answer);
	lookup->is_done = true;
	lookup->error = ares_strerror(status == ARES_SUCCESS ? ARES_ENODATA : status);
	if (lookup->waiter)
		connection_wake(lookup->waiter);
	else
		free(lookup);
}

struct lookup *lookup_start(const char *host, bool may_search, struct connection *waiter)
{
	static const struct ares_addrinfo_hints hints = { .ai_flags = ARES_AI_NOSORT };
	struct lookup *lookup = allocated(calloc(1, sizeof(*lookup)));
	const host_list hosts = names_hosts();

	lookup->waiter = waiter;
	lookup->count = host_address_parse(host, &lookup->addresses[0]);
	FOREACH (entry, hosts)
		if (streq(entry->name, host))
			add_address(lookup, entry->address);
	lookup->is_done = lookup->count > 0;
	if (!lookup->is_done) {
		autofree char *name = xasprintf("%s%s", host, may_search ? "" : ".");

		ares_getaddrinfo(channel, name, nullptr, &hints, on_answer, lookup);
		set_timer();
	}
	return lookup;
}

/* One query cannot be cancelled, so its answer does the freeing. */
void lookup_free(struct lookup *lookup)
{
	if (lookup && !lookup->is_done)
		lookup->waiter = nullptr;
	else
		free(lookup);
}
