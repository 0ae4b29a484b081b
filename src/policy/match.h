/*
 * What a policy with a network section says about a lookup, a connection and a request. The gateway
 * and `agentbox policy check` both ask here. Every function is pure.
 */
#pragma once

#include "policy/address.h"

enum {
	HTTP_PORT = 80,
	HTTPS_PORT = 443,
};

/* What the sandbox asked for: a name that has passed host_name_clean(), or else an address. */
struct target {
	const char *name;
	struct in6_addr address;
	uint16_t port;
};

struct verdict {
	bool allowed;
	const char *rule;   /* the text of the rule that decided, or nullptr if none did */
	const char *reason; /* for a refusal: a constant phrase, such as "no rule allows it" */
	bool by_request; /* each request needs policy_judge_request() too, so only HTTP may pass */
};

/*
 * The one grammar of names: labels of letters, digits, "-" and "_", the last not numeric. Writes it
 * in lower case, without a final dot. Returns false for anything else, a NUL included.
 */
bool host_name_clean(const char *text, size_t length, char out[static POLICY_MAX_NAME + 1]);

/* Whether the name is allowed on some port, and so gets an answer. */
struct verdict policy_judge_lookup(const struct policy *policy, const char *name);

struct verdict policy_judge_connection(const struct policy *policy, const struct target *target);

/*
 * Whether an allowed name may be dialled at an address that it resolved to. `is_own` says that the
 * address is one of the host's. An allowed public address has no `rule`.
 */
struct verdict policy_judge_address(const struct policy *policy, const struct target *target,
                                    const struct in6_addr *resolved, bool is_own);

/*
 * `path` is the request's target as it was sent ("/a/../b?c"). It is normalised here, and one that
 * servers could read in two ways is refused, so the original may be sent on.
 */
struct verdict policy_judge_request(const struct policy *policy, const struct target *target,
                                    const char *method, const char *path);

bool secret_is_for(const struct policy_secret *secret, const struct target *target);

/* False if there is no upstream proxy, or the target is one of its exceptions. */
bool policy_uses_proxy(const struct policy *policy, const struct target *target);
