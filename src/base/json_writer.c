#include "base/json_writer.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <yajl/yajl_gen.h>

struct json_writer {
	yajl_gen generator;
	bool indented;
	size_t depth;
	bool is_array[YAJL_MAX_DEPTH];
	char *text;
};

static void put_text(yajl_gen generator, const char *text)
{
	yajl_gen_string(generator, (const unsigned char *)text, strlen(text));
}

static yajl_gen member(struct json_writer *out, const char *key)
{
	if (key)
		put_text(out->generator, key);
	return out->generator;
}

static char *copy_output(yajl_gen generator, const char *suffix)
{
	const unsigned char *text;
	size_t length;

	yajl_gen_get_buf(generator, &text, &length);
	return xasprintf("%s%s", text, suffix);
}

struct json_writer *json_writer_new(unsigned style)
{
	struct json_writer *out = allocated(calloc(1, sizeof(*out)));

	out->generator = allocated(yajl_gen_alloc(nullptr));
	out->indented = style & JSON_INDENTED;
	yajl_gen_config(out->generator, yajl_gen_beautify, out->indented);
	yajl_gen_config(out->generator, yajl_gen_indent_string, "  ");
	if (style & JSON_TOP_ARRAY)
		json_open_array(out, nullptr);
	else
		json_open_object(out, nullptr);
	return out;
}

const char *json_writer_finish(struct json_writer *out)
{
	while (out->depth > 0)
		json_close(out);
	if (!out->text)
		out->text = copy_output(out->generator, out->indented ? "" : "\n");
	return out->text;
}

struct buffer json_writer_copy(struct arena *arena, struct json_writer *out)
{
	const char *text = json_writer_finish(out);

	return (struct buffer){ arena_strndup(arena, text, strlen(text)), strlen(text) };
}

void json_writer_free(struct json_writer **out)
{
	if (*out) {
		yajl_gen_free((*out)->generator);
		free((*out)->text);
		free(*out);
	}
}

void json_open_object(struct json_writer *out, const char *key)
{
	yajl_gen_map_open(member(out, key));
	out->is_array[out->depth++] = false;
}

void json_open_array(struct json_writer *out, const char *key)
{
	yajl_gen_array_open(member(out, key));
	out->is_array[out->depth++] = true;
}

void json_close(struct json_writer *out)
{
	if (out->is_array[--out->depth])
		yajl_gen_array_close(out->generator);
	else
		yajl_gen_map_close(out->generator);
}

void json_put_string(struct json_writer *out, const char *key, const char *value)
{
	put_text(member(out, key), value);
}

void json_put_signed(struct json_writer *out, const char *key, int64_t value)
{
	yajl_gen_integer(member(out, key), value);
}

void json_put_unsigned(struct json_writer *out, const char *key, uint64_t value)
{
	char digits[24];
	const int length = snprintf(digits, sizeof(digits), "%" PRIu64, value);

	yajl_gen_number(member(out, key), digits, (size_t)length);
}

void json_put_bool(struct json_writer *out, const char *key, bool value)
{
	yajl_gen_bool(member(out, key), value);
}

void json_put_tree(struct json_writer *out, const char *key, const struct json *tree)
{
	switch (tree->type) {
	case JSON_NULL:
		yajl_gen_null(member(out, key));
		return;
	case JSON_FALSE:
	case JSON_TRUE:
		json_put_bool(out, key, tree->type == JSON_TRUE);
		return;
	case JSON_NUMBER:
		yajl_gen_number(member(out, key), tree->text, tree->length);
		return;
	case JSON_STRING:
		json_put_string(out, key, tree->text);
		return;
	case JSON_ARRAY:
		json_open_array(out, key);
		break;
	case JSON_OBJECT:
		json_open_object(out, key);
		break;
	}
	JSON_FOREACH (child, tree)
		json_put_tree(out, child->key, child);
	json_close(out);
}

char *json_quote(const char *text)
{
	yajl_gen generator = allocated(yajl_gen_alloc(nullptr));
	char *quoted;

	put_text(generator, text);
	quoted = copy_output(generator, "");
	yajl_gen_free(generator);
	return quoted;
}
