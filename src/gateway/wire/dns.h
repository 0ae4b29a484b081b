/* DNS queries of one question, and their answers (RFC 1035). */
#pragma once

#include <arpa/nameser.h>

#include "policy/match.h"

struct dns_query {
	char name[NS_MAXCDNAME + 1]; /* as it was sent; a dot or NUL inside a label becomes "?" */
	uint16_t type;
	size_t size; /* of the header and the question */
};

/* Returns ns_r_noerror, or the code to answer with; or -1 if it deserves no answer. */
int dns_read_query(const uint8_t *message, size_t size, struct dns_query *out);

/* Returns the answer's size. `address` is nullptr for an answer without a record. */
size_t dns_write_answer(const uint8_t *message, const struct dns_query *query, int code,
                        const struct in_addr *address, uint8_t out[static NS_PACKETSZ]);
