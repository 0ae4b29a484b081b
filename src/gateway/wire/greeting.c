#include "gateway/wire/greeting.h"

#include <http_parser.h>

#include "gateway/wire/cursor.h"

/* RFC 8446, sections 4.1.2 and 5.1, and RFC 6066, section 3. */
enum {
	FIRST_RECORD_TYPE = 20,
	RECORD_HANDSHAKE = 22,
	LAST_RECORD_TYPE = 23,
	MAJOR_VERSION = 3,
	CLIENT_HELLO = 1,
	VERSION_AND_RANDOM_SIZE = 2 + 32,
	EXTENSION_SERVER_NAME = 0,
	HOST_NAME = 0,
};

static bool read_server_name(struct cursor extension, char *name)
{
	struct cursor list = cursor_counted(&extension, 2);
	const uint64_t type = cursor_number(&list, 1);
	const struct cursor text = cursor_counted(&list, 2);

	return !text.overrun && type == HOST_NAME && list.left == 0 && extension.left == 0 &&
	       host_name_clean((const char *)text.next, text.left, name);
}

/* A server could heed either of two names, so there may be only one. */
static bool read_hello(struct cursor hello, char *name)
{
	struct cursor extensions;

	cursor_take(&hello, VERSION_AND_RANDOM_SIZE);
	cursor_counted(&hello, 1); /* the session */
	cursor_counted(&hello, 2); /* cipher suites */
	cursor_counted(&hello, 1); /* compression methods */
	if (hello.left == 0)
		return !hello.overrun;
	extensions = cursor_counted(&hello, 2);
	while (extensions.left > 0) {
		const uint64_t type = cursor_number(&extensions, 2);
		const struct cursor extension = cursor_counted(&extensions, 2);

		if (type == EXTENSION_SERVER_NAME && (*name || !read_server_name(extension, name)))
			return false;
	}
	return !extensions.overrun && hello.left == 0;
}

/* The message may be cut into any number of records. */
static enum greeting read_tls(struct cursor in, char *name)
{
	uint8_t joined[GREETING_MAX_SIZE];
	size_t size = 0;

	for (;;) {
		const uint64_t type = cursor_number(&in, 1), version = cursor_number(&in, 2);
		const struct cursor record = cursor_counted(&in, 2);
		struct cursor message, hello;

		if (in.overrun)
			return GREETING_INCOMPLETE;
		if (type != RECORD_HANDSHAKE || version >> 8 != MAJOR_VERSION || record.left == 0)
			return GREETING_BAD_TLS;
		memcpy(joined + size, record.next, record.left);
		message = (struct cursor){ joined, size += record.left };
		if (cursor_number(&message, 1) != CLIENT_HELLO)
			return GREETING_BAD_TLS;
		hello = cursor_counted(&message, 3);
		if (!hello.overrun)
			return message.left == 0 && read_hello(hello, name) ? GREETING_TLS
			                                                    : GREETING_BAD_TLS;
	}
}

/* Other protocols have a GET too, so the whole line decides. */
static enum greeting read_request_line(const char *text, size_t size)
{
#define METHOD(number, name, string) #string " ",
	static const char *const methods[] = { HTTP_METHOD_MAP(METHOD) };
	const char *end;

	for (; size > 0 && (*text == '\r' || *text == '\n'); size--)
		text++;
	end = memchr(text, '\n', size);
	if (end)
		return memmem(text, (size_t)(end - text), " HTTP/1", strlen(" HTTP/1"))
		               ? GREETING_HTTP
		               : GREETING_OTHER;
	FOREACH_IN_TABLE (method, methods)
		if (memcmp(text, *method, strnlen(*method, size)) == 0)
			return GREETING_INCOMPLETE;
	return GREETING_OTHER;
}

enum greeting greeting_read(const uint8_t *data, size_t size, char name[static POLICY_MAX_NAME + 1])
{
	const size_t seen = size < GREETING_MAX_SIZE ? size : GREETING_MAX_SIZE;
	/* Some servers pass over other records that come before the ClientHello. */
	const bool is_tls = size > 0 && data[0] >= FIRST_RECORD_TYPE &&
	                    data[0] <= LAST_RECORD_TYPE && (size == 1 || data[1] == MAJOR_VERSION);
	enum greeting greeting;

	*name = '\0';
	greeting = is_tls ? read_tls((struct cursor){ data, seen }, name)
	                  : read_request_line((const char *)data, seen);
	if (greeting != GREETING_TLS)
		*name = '\0';
	if (greeting == GREETING_INCOMPLETE && seen == GREETING_MAX_SIZE)
		return is_tls ? GREETING_BAD_TLS : GREETING_HTTP;
	return greeting;
}
