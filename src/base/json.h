/*
 * JSON as a tree in an arena. Unlike yajl's own tree it keeps numbers as they were written,
 * refuses NUL in strings, bounds its depth, and remembers where each object lay in the text.
 */
#pragma once

#include <stdint.h>

#include "base/fd.h"

enum {
	JSON_MAX_SIZE = 16 << 20,
	JSON_MAX_DEPTH = 64
};

enum json_type {
	JSON_NULL,
	JSON_FALSE,
	JSON_TRUE,
	JSON_NUMBER,
	JSON_STRING,
	JSON_ARRAY,
	JSON_OBJECT,
};

struct json {
	enum json_type type;
	uint32_t count;  /* of an array's or object's children */
	uint32_t length; /* of `text` */
	const char *key; /* when the parent is an object */
	/* A string's or number's value. For an array or object its source, with no NUL after it. */
	const char *text;
	struct json *children, *next;
};

#define JSON_FOREACH(child, parent)                                                                \
	for (const struct json *(child) = (parent)->children; (child); (child) = (child)->next)

/* The tree points into `source`, which may start with a UTF-8 byte-order mark. */
[[nodiscard]] int json_parse(struct arena *arena, struct buffer source, const struct json **out);

/* The member `key` of an object, or nullptr. `object` may be nullptr or of another type. */
const struct json *json_get(const struct json *object, const char *key);
