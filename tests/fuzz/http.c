/* What is written out is read back as itself, so the next reader finds the same messages. */
#include "wire.h"

#include "gateway/wire/http.h"

static void check_head(const struct http_head *head)
{
	char name[POLICY_MAX_NAME + 1];
	struct target target;

	require(!strpbrk(head->text, head->method ? "\r\n\t " : "\r\n"));
	FOREACH (header, head->headers) {
		require(*header->name && !strpbrk(header->name, "\r\n\t :"));
		require(!strpbrk(header->value, "\r\n"));
		if (http_read_authority(header->value, name, &target) && target.name)
			require(*name && !strpbrk(name, ":/@[ "));
	}
}

/* Writes the messages that are complete, and takes `step` bytes at a time. */
static void rewrite(enum http_parser_type type, struct evbuffer *source, size_t step,
                    struct evbuffer *out)
{
	struct http_reader reader;
	int event = HTTP_NEEDS_MORE;
	BUFFER(in);
	BUFFER(body);

	http_reader_init(&reader, type);
	while (event > 0 || (event == 0 && evbuffer_remove_buffer(source, in, step) > 0)) {
		event = http_read(&reader, in, false, body);
		if (event == HTTP_GOT_HEAD)
			check_head(&reader.head);
		if (event == HTTP_GOT_END) {
			http_write_head(&reader.head, out);
			http_write_body(&reader.head, body, true, out);
		}
	}
	http_reader_free(&reader);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const enum http_parser_type type =
		size >= 4 && memcmp(data, "HTTP", 4) == 0 ? HTTP_RESPONSE : HTTP_REQUEST;
	BUFFER(source);
	BUFFER(once);
	BUFFER(twice);

	evbuffer_add(source, data, size);
	rewrite(type, source, 1 + size % 23, once);
	evbuffer_drain(source, size);
	if (evbuffer_get_length(once) > 0)
		evbuffer_add(source, evbuffer_pullup(once, -1), evbuffer_get_length(once));
	rewrite(type, source, INT32_MAX, twice);
	require(are_equal(once, twice));
	return 0;
}
