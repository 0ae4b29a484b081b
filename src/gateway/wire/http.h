/*
 * HTTP/1 messages, read with http-parser and written out afresh. So the next reader gets one plain
 * spelling of what was checked, and cannot find a boundary or a header where this one did not.
 */
#pragma once

#include <event2/buffer.h>
#include <http_parser.h>

#include "base/memory.h"
#include "policy/match.h"

struct http_header {
	const char *name; /* nullptr once it has been removed */
	const char *value;
};

struct http_head {
	const char *method; /* nullptr in a response */
	const char *text;   /* a request's target, or a response's reason */
	unsigned status, minor_version;
	LIST(struct http_header) headers;
	bool is_chunked; /* so is the body that follows, and there is one */
	bool has_body;   /* of a request */
};

struct http_reader {
	http_parser parser;
	struct arena arena;      /* the present message's */
	struct http_head head;   /* from HTTP_GOT_HEAD until the call after HTTP_GOT_END */
	bool answers_head;       /* set by the caller: this response has no body */
	struct evbuffer *pieces; /* of a head that is not yet complete */
	/* The rest is private. */
	struct evbuffer *body;
	bool in_name, has_head;
	int event;
};

enum http_event {
	HTTP_NEEDS_MORE,
	HTTP_GOT_HEAD,
	HTTP_GOT_END,
};

void http_reader_init(struct http_reader *reader, enum http_parser_type type);
void http_reader_free(struct http_reader *reader);

/*
 * Reads from `in` up to the next event, which it returns, and adds the body's bytes to `body`.
 * `at_end` says that nothing will be added to `in`. Trailers are dropped.
 */
[[nodiscard]] int http_read(struct http_reader *reader, struct evbuffer *in, bool at_end,
                            struct evbuffer *body);

/* Frees the head's strings, while its body is still to be read. */
void http_forget_headers(struct http_reader *reader);

/* Returns how many headers have that name, and the last one's value, or "". */
size_t http_find(const struct http_head *head, const char *name, const char **value);
/* It reads "_" as "-", as some servers do. */
void http_remove(struct http_head *head, const char *name);
void http_set(struct http_reader *reader, const char *name, const char *value);

/* Reads HOST[:PORT] into a clean name, or else an address and an empty name. The port may be 0. */
bool http_read_authority(const char *text, char name[static POLICY_MAX_NAME + 1],
                         struct target *out);

void http_write_head(const struct http_head *head, struct evbuffer *out);

/* Moves all of `body`, framed as `head` announced. */
void http_write_body(const struct http_head *head, struct evbuffer *body, bool last,
                     struct evbuffer *out);
