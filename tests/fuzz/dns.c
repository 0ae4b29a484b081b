/* An answer fits, and repeats the question that was judged. */
#include "wire.h"

#include "gateway/wire/dns.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct dns_query query, repeated;
	const int code = dns_read_query(data, size, &query);
	uint8_t answer[NS_PACKETSZ];
	size_t answer_size;

	if (code < 0)
		return 0;
	require(query.size <= size && strlen(query.name) <= POLICY_MAX_NAME);
	answer_size = dns_write_answer(data, &query, code, code ? nullptr : &(struct in_addr){ 1 },
	                               answer);
	require(dns_read_query(answer, answer_size, &repeated) <
	        0); /* so no two servers can loop */
	answer[2] &= 0x7f;
	if (code == ns_r_noerror)
		require(dns_read_query(answer, answer_size, &repeated) == code &&
		        streq(query.name, repeated.name));
	return 0;
}
