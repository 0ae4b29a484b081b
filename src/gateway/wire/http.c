#include "gateway/wire/http.h"

#include <ctype.h>
#include <strings.h>

#include "base/error.h"

/* The head is gathered as strings: the first line's text, and then names and values in turn. */
static int add_piece(http_parser *parser, bool is_name, const char *data, size_t size)
{
	struct http_reader *reader = parser->data;

	if (reader->has_head)
		return 0;
	for (size_t i = 0; i < size; i++)
		if (iscntrl((unsigned char)data[i]) && data[i] != '\t')
			return -1;
	if (is_name != reader->in_name)
		evbuffer_add(reader->pieces, "", 1);
	reader->in_name = is_name;
	return evbuffer_add(reader->pieces, data, size);
}

static int on_name(http_parser *parser, const char *data, size_t size)
{
	return add_piece(parser, true, data, size);
}

static int on_text(http_parser *parser, const char *data, size_t size)
{
	return add_piece(parser, false, data, size);
}

static int on_body(http_parser *parser, const char *data, size_t size)
{
	return evbuffer_add(((struct http_reader *)parser->data)->body, data, size);
}

static int report(http_parser *parser, enum http_event event)
{
	((struct http_reader *)parser->data)->event = (int)event;
	http_parser_pause(parser, 1);
	return 0;
}

static bool lacks_body(const struct http_reader *reader)
{
	const unsigned status = reader->parser.status_code;

	return reader->parser.type == HTTP_RESPONSE &&
	       (reader->answers_head || status < HTTP_STATUS_OK ||
	        status == HTTP_STATUS_NO_CONTENT || status == HTTP_STATUS_NOT_MODIFIED);
}

static int on_head(http_parser *parser)
{
	parser->upgrade = false; /* whether HTTP ends here is for the caller to say */
	report(parser, HTTP_GOT_HEAD);
	return lacks_body(parser->data);
}

static int on_end(http_parser *parser)
{
	return report(parser, HTTP_GOT_END);
}

static const http_parser_settings callbacks = {
	.on_url = on_text,
	.on_status = on_text,
	.on_header_field = on_name,
	.on_header_value = on_text,
	.on_headers_complete = on_head,
	.on_body = on_body,
	.on_message_complete = on_end,
};

static bool is_token(const char *text)
{
	for (const char *next = text; *next; next++)
		if (!isalnum((unsigned char)*next) && !strchr("!#$%&'*+-.^_`|~", *next))
			return false;
	return *text;
}

/* The headers that are passed on must frame the body just as the parser is about to. */
static int check_framing(struct http_reader *reader)
{
	const http_parser *parser = &reader->parser;
	const bool is_chunked = parser->flags & F_CHUNKED,
		   is_sized = parser->flags & F_CONTENTLENGTH;
	const char *coding, *size_text;
	uint64_t size = 0;

	if (http_find(&reader->head, "Transfer-Encoding", &coding) != is_chunked ||
	    http_find(&reader->head, "Content-Length", &size_text) != is_sized ||
	    (is_chunked &&
	     (is_sized || strcasecmp(coding, "chunked") != 0 || parser->http_minor == 0)) ||
	    (is_sized &&
	     (parse_unsigned(size_text, INT64_MAX, &size) < 0 || size != parser->content_length)))
		return fail(EPROTO, "the length of its body is ambiguous");
	reader->head.is_chunked = is_chunked && !lacks_body(reader);
	reader->head.has_body = is_chunked || size > 0;
	return 0;
}

static char *next_piece(char **rest)
{
	char *piece = *rest, *end = strchr(piece, '\0');

	*rest = end + 1;
	while (end > piece && isblank((unsigned char)end[-1]))
		*--end = '\0';
	return piece + strspn(piece, " \t");
}

static int finish_head(struct http_reader *reader)
{
	const http_parser *parser = &reader->parser;
	const size_t size = evbuffer_get_length(reader->pieces);
	char *rest = arena_alloc(&reader->arena, size + 2, 1);
	const char *end = rest + size;
	struct http_head *head = &reader->head;

	evbuffer_remove(reader->pieces, rest, size);
	reader->has_head = true;
	*head = (struct http_head){
		.method = parser->type == HTTP_REQUEST ? http_method_str(parser->method) : nullptr,
		.text = next_piece(&rest),
		.status = parser->status_code,
		.minor_version = parser->http_minor,
	};
	if (parser->http_major != 1 || parser->http_minor > 1 ||
	    (head->method && strchr(head->text, '\t')))
		return fail(EPROTO, "it is not HTTP/1.0 or HTTP/1.1");
	while (rest < end) {
		const char *name = rest;

		rest += strlen(name) + 1;
		if (!is_token(name))
			return fail(EPROTO, "a header's name is malformed");
		*LIST_APPEND(&reader->arena, head->headers) =
			(struct http_header){ name, next_piece(&rest) };
	}
	return check_framing(reader);
}

static void restart(struct http_reader *reader, enum http_parser_type type)
{
	arena_free(&reader->arena);
	*reader = (struct http_reader){
		.parser.data = reader,
		.answers_head = reader->answers_head,
		.pieces = reader->pieces,
	};
	http_parser_init(&reader->parser, type);
}

void http_reader_init(struct http_reader *reader, enum http_parser_type type)
{
	*reader = (struct http_reader){ .pieces = allocated(evbuffer_new()) };
	restart(reader, type);
}

void http_reader_free(struct http_reader *reader)
{
	arena_free(&reader->arena);
	evbuffer_free(reader->pieces);
}

int http_read(struct http_reader *reader, struct evbuffer *in, bool at_end, struct evbuffer *body)
{
	http_parser *parser = &reader->parser;
	size_t size;

	if (reader->event == HTTP_GOT_END)
		restart(reader, parser->type);
	reader->event = HTTP_NEEDS_MORE;
	reader->body = body;
	do {
		const char *data;

		size = evbuffer_get_length(in);
		if (size == 0 && !at_end)
			break;
		data = (const char *)evbuffer_pullup(in, -1);
		evbuffer_drain(in, http_parser_execute(parser, &callbacks, data, size));
		if (parser->http_errno != HPE_OK && parser->http_errno != HPE_PAUSED)
			return fail(EPROTO, "%s", http_errno_description(parser->http_errno));
		http_parser_pause(parser, 0);
	} while (size > 0 && reader->event == HTTP_NEEDS_MORE);
	if (reader->event == HTTP_GOT_HEAD)
		TRY(finish_head(reader));
	return reader->event;
}

void http_forget_headers(struct http_reader *reader)
{
	arena_free(&reader->arena);
	reader->head.text = "";
	reader->head.headers.items = nullptr;
	reader->head.headers.count = 0;
}

static bool is_named(const struct http_header *header, const char *name)
{
	return header->name && strcasecmp(header->name, name) == 0;
}

size_t http_find(const struct http_head *head, const char *name, const char **value)
{
	size_t count = 0;

	*value = "";
	FOREACH (header, head->headers)
		if (is_named(header, name)) {
			*value = header->value;
			count++;
		}
	return count;
}

static bool resembles(const char *text, const char *name)
{
	for (; *name; text++, name++)
		if (tolower(*text == '_' ? '-' : (unsigned char)*text) != tolower(*name))
			return false;
	return !*text;
}

void http_remove(struct http_head *head, const char *name)
{
	FOREACH (header, head->headers)
		if (header->name && resembles(header->name, name))
			header->name = nullptr;
}

void http_set(struct http_reader *reader, const char *name, const char *value)
{
	http_remove(&reader->head, name);
	*LIST_APPEND(&reader->arena, reader->head.headers) = (struct http_header){ name, value };
}

bool http_read_authority(const char *text, char name[static POLICY_MAX_NAME + 1],
                         struct target *out)
{
	const bool is_bracketed = *text == '[';
	const size_t length = strcspn(text + is_bracketed, is_bracketed ? "]" : ":");
	autofree char *host = allocated(strndup(text + is_bracketed, length));
	const char *rest = text + is_bracketed + length;
	uint64_t port = 0;

	if (is_bracketed && (*rest++ != ']' || !strchr(host, ':')))
		return false;
	if (*rest && (*rest != ':' || parse_unsigned(rest + 1, UINT16_MAX, &port) < 0))
		return false;
	*out = (struct target){ .port = (uint16_t)port };
	*name = '\0';
	if (host_address_parse(host, &out->address))
		return true;
	out->name = name;
	return host_name_clean(host, length, name);
}

void http_write_head(const struct http_head *head, struct evbuffer *out)
{
	if (head->method)
		evbuffer_add_printf(out, "%s %s HTTP/1.%u\r\n", head->method, head->text,
		                    head->minor_version);
	else
		evbuffer_add_printf(out, "HTTP/1.%u %03u %s\r\n", head->minor_version, head->status,
		                    head->text);
	FOREACH (header, head->headers)
		if (header->name)
			evbuffer_add_printf(out, "%s: %s\r\n", header->name, header->value);
	evbuffer_add_printf(out, "\r\n");
}

void http_write_body(const struct http_head *head, struct evbuffer *body, bool last,
                     struct evbuffer *out)
{
	const size_t size = evbuffer_get_length(body);

	if (head->is_chunked && size > 0) {
		evbuffer_add_printf(out, "%zx\r\n", size);
		evbuffer_add_printf(body, "\r\n");
	}
	evbuffer_add_buffer(out, body);
	if (head->is_chunked && last)
		evbuffer_add_printf(out, "0\r\n\r\n");
}
