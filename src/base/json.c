#include "base/json.h"

#include <yajl/yajl_parse.h>

#include "base/error.h"
#include "base/text.h"

struct builder {
	struct arena *arena;
	yajl_handle parser;
	const char *source;
	const char *key;
	const char *complaint;
	size_t depth;
	struct level {
		struct json *parent, **tail;
	} levels[JSON_MAX_DEPTH + 1];
};

/* yajl's callbacks return whether to go on. */
enum {
	STOP,
	GO_ON
};

static struct json *add(struct builder *builder, enum json_type type)
{
	struct level *level = &builder->levels[builder->depth];
	struct json *node = arena_alloc(builder->arena, 1, sizeof(*node));

	node->type = type;
	node->key = builder->key;
	builder->key = nullptr;
	*level->tail = node;
	level->tail = &node->next;
	level->parent->count++;
	return node;
}

static const char *copy_text(struct builder *builder, const char *text, size_t length)
{
	if (memchr(text, '\0', length)) {
		builder->complaint = "a string holds a NUL character";
		return nullptr;
	}
	return arena_strndup(builder->arena, text, length);
}

static int add_text(struct builder *builder, enum json_type type, const char *text, size_t length)
{
	struct json *node = add(builder, type);

	node->text = copy_text(builder, text, length);
	node->length = (uint32_t)length;
	return node->text ? GO_ON : STOP;
}

static int on_null(void *builder)
{
	add(builder, JSON_NULL);
	return GO_ON;
}

static int on_boolean(void *builder, int value)
{
	add(builder, value ? JSON_TRUE : JSON_FALSE);
	return GO_ON;
}

static int on_number(void *builder, const char *text, size_t length)
{
	return add_text(builder, JSON_NUMBER, text, length);
}

static int on_string(void *builder, const unsigned char *text, size_t length)
{
	return add_text(builder, JSON_STRING, (const char *)text, length);
}

static int on_key(void *context, const unsigned char *text, size_t length)
{
	struct builder *builder = context;

	builder->key = copy_text(builder, (const char *)text, length);
	return builder->key ? GO_ON : STOP;
}

static const char *position(const struct builder *builder)
{
	return builder->source + yajl_get_bytes_consumed(builder->parser);
}

static int descend(struct builder *builder, enum json_type type)
{
	struct json *node;

	if (builder->depth == JSON_MAX_DEPTH) {
		builder->complaint = "nested deeper than the limit of 64 levels";
		return STOP;
	}
	node = add(builder, type);
	node->text = position(builder) - 1;
	builder->levels[++builder->depth] = (struct level){ node, &node->children };
	return GO_ON;
}

static int on_object(void *builder)
{
	return descend(builder, JSON_OBJECT);
}

static int on_array(void *builder)
{
	return descend(builder, JSON_ARRAY);
}

static int on_end(void *context)
{
	struct builder *builder = context;
	struct json *node = builder->levels[builder->depth--].parent;

	node->length = (uint32_t)(position(builder) - node->text);
	return GO_ON;
}

/* `offset` is how much of the source was read. */
static int complain(const struct builder *builder, size_t offset)
{
	unsigned char *message = yajl_get_error(builder->parser, 0, nullptr, 0);
	const char *cause = builder->complaint ? builder->complaint : allocated(message);
	const struct json *open = builder->levels[builder->depth].parent;
	const char *key = builder->key ? builder->key : open->key;
	size_t line = 1;
	int result;

	for (const struct json *child = open->children; child && !builder->key; child = child->next)
		key = child->key ? child->key : key;
	offset += builder->source[offset] == '/'; /* yajl stops short of a comment */
	for (size_t i = 0; i + 1 < offset; i++)
		line += builder->source[i] == '\n';
	result = fail(EINVAL, "invalid JSON on line %zu%s%s%s: %.*s", line, key ? ", near \"" : "",
	              key ? key : "", key ? "\"" : "", (int)strcspn(cause, "\n"), cause);
	yajl_free_error(builder->parser, message);
	return result;
}

int json_parse(struct arena *arena, struct buffer source, const struct json **out)
{
	static const yajl_callbacks callbacks = {
		.yajl_null = on_null,
		.yajl_boolean = on_boolean,
		.yajl_number = on_number,
		.yajl_string = on_string,
		.yajl_start_map = on_object,
		.yajl_map_key = on_key,
		.yajl_end_map = on_end,
		.yajl_start_array = on_array,
		.yajl_end_array = on_end,
	};
	const char *after_mark = text_after(source.data, "\xef\xbb\xbf");
	struct json top = {};
	struct builder builder = {
		.arena = arena,
		.source = after_mark ? after_mark : source.data,
		.levels = { { &top, &top.children } },
	};
	const size_t size = source.size - (size_t)(builder.source - source.data);
	int result = 0;

	if (size >= 2 &&
	    (!builder.source[0] || !builder.source[1] || text_after(source.data, "\xff\xfe") ||
	     text_after(source.data, "\xfe\xff")))
		return fail(EINVAL, "the text is UTF-16 or binary: save it as UTF-8");
	builder.parser = allocated(yajl_alloc(&callbacks, nullptr, &builder));
	if (yajl_parse(builder.parser, (const unsigned char *)builder.source, size) !=
	    yajl_status_ok)
		result = complain(&builder, yajl_get_bytes_consumed(builder.parser));
	else if (yajl_complete_parse(builder.parser) != yajl_status_ok)
		result = complain(&builder, size);
	yajl_free(builder.parser);
	*out = top.children;
	return result;
}

const struct json *json_get(const struct json *object, const char *key)
{
	if (object && object->type == JSON_OBJECT)
		JSON_FOREACH (member, object)
			if (streq(member->key, key))
				return member;
	return nullptr;
}
