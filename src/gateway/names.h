/* The names that the gateway knows without asking anyone. All are in host_name_clean()'s form. */
#pragma once

#include "gateway/endpoint.h"

/* The made-up address that stands for a name. The oldest is reused once 32,768 are in use. */
struct in_addr names_address_for(const char *name);

/* The name that a made-up address stands for, or nullptr. */
const char *names_behind(const struct in6_addr *address);

struct host_entry {
	const char *name;
	struct in6_addr address;
};
typedef LIST(struct host_entry) host_list;

/* The engine's hosts file. */
[[nodiscard]] int names_load_hosts(int file);
host_list names_hosts(void);
