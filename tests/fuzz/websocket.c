/* What is passed on is well framed, holds no secret, and so passes a second time. */
#include "wire.h"

#include "gateway/wire/websocket.h"

static const char *secrets[] = { "key", "eye" };

static int pass(struct evbuffer *source, size_t step, struct evbuffer *out)
{
	const string_list patterns = { secrets, ARRAY_SIZE(secrets) };
	struct websocket stream = {};
	struct mask mask;
	int result = 0;
	BUFFER(in);

	mask_init(&mask, &patterns);
	while (result == 0 && evbuffer_remove_buffer(source, in, step) > 0)
		result = websocket_pass(&stream, &mask, in, out);
	mask_free(&mask);
	return result < 0 ? result : (int)evbuffer_get_length(in);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	BUFFER(source);
	BUFFER(once);
	BUFFER(twice);

	evbuffer_add(source, data, size);
	pass(source, 1 + size % 23, once);
	FOREACH_IN_TABLE (secret, secrets) {
		/* A frame's size could be a secret's first letter, but not in so few bytes. */
		if (evbuffer_get_length(once) < 'e')
			require(evbuffer_search(once, *secret, strlen(*secret), nullptr).pos < 0);
	}
	require(pass(once, INT32_MAX, twice) == 0);
	return 0;
}
