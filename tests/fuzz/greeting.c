/* How a ClientHello is cut into packets changes nothing but when it is understood. */
#include "wire.h"

#include "gateway/wire/greeting.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char name[POLICY_MAX_NAME + 1], other[POLICY_MAX_NAME + 1];
	const enum greeting whole = greeting_read(data, size, name);

	require(!*name || (whole == GREETING_TLS && host_name_clean(name, strlen(name), other) &&
	                   streq(name, other)));
	for (size_t part = 0; part < size; part += 1 + size / 16) {
		const enum greeting early = greeting_read(data, part, other);

		if (early != GREETING_INCOMPLETE &&
		    (early == GREETING_TLS || whole == GREETING_TLS))
			require(early == whole && streq(name, other));
	}
	return 0;
}
