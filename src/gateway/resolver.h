/* Finds a name's real addresses, with the engine's hosts file and name servers. */
#pragma once

#include "gateway/connection.h"

enum {
	MAX_ADDRESSES = 16
};

struct lookup {
	struct connection *waiter; /* which is woken when it is done */
	bool is_done;
	const char *error;
	struct in6_addr addresses[MAX_ADDRESSES]; /* IPv4 first */
	size_t count;
};

/* Before the jail closes. */
[[nodiscard]] int resolver_open(int resolv_conf);

/* `host` may also be an address. It may be done at once. `may_search` allows search domains. */
struct lookup *lookup_start(const char *host, bool may_search, struct connection *waiter);

/* Done or not. It may be nullptr. */
void lookup_free(struct lookup *lookup);
