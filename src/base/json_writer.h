/* Builds JSON text. Each `key` names an object's member, and is nullptr for an array's element. */
#pragma once

#include <stdint.h>

#include "base/json.h"

enum json_style {
	JSON_COMPACT = 0,
	JSON_INDENTED = 1 << 0,
	JSON_TOP_ARRAY = 1 << 1, /* the document is an array rather than an object */
};

/* The top-level object or array is open from the start. */
struct json_writer *json_writer_new(unsigned style);

/* Closes what is still open. The text ends with a newline, and lives as long as the writer. */
const char *json_writer_finish(struct json_writer *out);

/* The same, as a copy that outlives the writer. */
struct buffer json_writer_copy(struct arena *arena, struct json_writer *out);

void json_writer_free(struct json_writer **out);
#define autojson [[gnu::cleanup(json_writer_free)]]

void json_open_object(struct json_writer *out, const char *key);
void json_open_array(struct json_writer *out, const char *key);
void json_close(struct json_writer *out);

void json_put_string(struct json_writer *out, const char *key, const char *value);
void json_put_signed(struct json_writer *out, const char *key, int64_t value);
void json_put_unsigned(struct json_writer *out, const char *key, uint64_t value);
void json_put_bool(struct json_writer *out, const char *key, bool value);
void json_put_tree(struct json_writer *out, const char *key, const struct json *tree);

/* `text` as a JSON string, to free. */
char *json_quote(const char *text);
