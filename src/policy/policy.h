/*
 * A policy: what an operator lets a container do, whatever its config says. This is the file as C,
 * parsed and checked; nothing here touches the host. match.h decides connections by it, for the
 * gateway too, and enforce.h makes a container under it.
 */
#pragma once

#include <netinet/in.h>

#include "oci/schema.h"

enum {
	POLICY_MAX_SIZE = 1 << 20,
	POLICY_MAX_NAME = 253,
};

/* Every address is held as IPv6, with IPv4 as ::ffff:a.b.c.d. `bits` counts all 128. */
struct address_range {
	struct in6_addr first;
	unsigned bits;
	const char *text;
};
typedef LIST(struct address_range) range_list;

enum rule_kind {
	RULE_NAME,      /* example.com */
	RULE_SUBDOMAIN, /* *.example.com: any depth, but not example.com. "*" is every name */
	RULE_ADDRESS,   /* 10.0.0.5, 10.0.0.0/8, [fd00::1], [fd00::/8] */
};

/* HOST[:PORT], where PORT is a number, FIRST-LAST or "*". */
struct rule {
	const char *text; /* as it was written, for the audit log */
	enum rule_kind kind;
	const char *name; /* lower case. For RULE_SUBDOMAIN the suffix: ".example.com", or "" */
	struct address_range range;
	uint16_t first_port, last_port; /* 0 if it names none; the list's comment says which then */

	/* From a rule that is written as an object. An empty list is one that was left out. */
	string_list methods, paths;
	range_list resolves_to; /* internal ranges into which this name may resolve */
};
typedef LIST(struct rule) rule_list;

struct policy_proxy {
	const char *url;              /* http://HOST:PORT */
	const char *credentials_file; /* holds USER:PASSWORD; or nullptr */
	rule_list except;             /* reached directly. No port: all */
	const char *host;             /* from the URL: a name, or an address without brackets */
	uint16_t port;
};

struct policy_network {
	rule_list allow;                  /* no port: 80 and 443 */
	rule_list deny;                   /* wins over all else. No port: all */
	const struct policy_proxy *proxy; /* or nullptr */
	string_list extra_cas;            /* absolute paths of PEM files */
};

struct policy_secret {
	const char *env, *file;
	rule_list hosts;         /* no port: 443. They count as allowed, unless a rule names them */
	const char *placeholder; /* none is a prefix of another, and it is safe in a header */
};

/* A TCP port that crosses the sandbox's boundary whatever the rules say. No file can state one. */
struct policy_forward {
	bool inward;              /* else from the sandbox's 127.0.0.1 to the host's */
	const char *host_address; /* numeric: listened on if `inward`, else dialled */
	uint16_t host_port, sandbox_port;
};

enum policy_isolation {
	ISOLATION_ANY,
	ISOLATION_VM
};

/* The zero value restricts nothing. */
struct policy {
	int64_t isolation;
	struct policy_network
		*network; /* nullptr leaves the network alone; an empty one denies all */
	LIST(struct policy_secret) secrets;
	struct policy_limits { /* ceilings; 0 for none */
		uint64_t memory, millicpus, pids;
	} limits;
	const char *seccomp;             /* a shipped profile's name, or an absolute path */
	uint64_t timeout_ms;             /* from start; 0 for none */
	struct maybe_unsigned templates; /* set and 0: a microVM boots afresh */
	const char *audit;               /* an absolute path */

	/* These are in no file. */
	bool narrowed;         /* by an annotation: a connection must also match `narrowed_to` */
	rule_list narrowed_to; /* no port: 80 and 443 */
	LIST(struct policy_forward) forwards;
};

static inline bool policy_has_limits(const struct policy_limits *limits)
{
	return limits->memory != 0 || limits->millicpus != 0 || limits->pids != 0;
}

/* `out` starts zeroed. An error begins with `file`. With secrets, `network` is never nullptr. */
[[nodiscard]] int policy_parse(struct arena *arena, const char *file, struct buffer text,
                               struct policy *out);
[[nodiscard]] int policy_load(struct arena *arena, const char *path, struct policy *out);

/* Applies a config's agentbox.* annotations, which only ever take away. */
[[nodiscard]] int policy_narrow(struct arena *arena, struct policy *policy, pair_list annotations);

/* The whole structure as JSON and back, for the container's state and the gateway. */
struct buffer policy_encode(struct arena *arena, const struct policy *policy);
[[nodiscard]] int policy_decode(struct arena *arena, struct buffer text, struct policy *out);
/* The same from the start of a file, whose offset another process may have moved. */
[[nodiscard]] int policy_receive(struct arena *arena, int fd, struct policy *out);

/* For a policy that is built in memory. Each checks its text as the file's parser does. */
[[nodiscard]] int rule_parse(struct arena *arena, const char *text, struct rule *out);
/* Where there is no network section yet, this one makes one that allows every public name. */
[[nodiscard]] int policy_add_secret(struct arena *arena, struct policy *policy, const char *env,
                                    const char *file, string_list hosts);
[[nodiscard]] int parse_size(const char *text, uint64_t *bytes);     /* 512m, 1g */
[[nodiscard]] int parse_duration(const char *text, uint64_t *ms);    /* 90s, 10m, 1h30m */
[[nodiscard]] int parse_cpus(const char *text, uint64_t *millicpus); /* 2, 0.5 */

/* A duration as Go writes it; negative if it is none. */
double duration_in_ns(const char *text);

/* Whether the gateway will end TLS for some host, and so needs a CA that the sandbox trusts. */
bool policy_ends_tls(const struct policy *policy);
