/* The way back: from C structures to JSON, by the same tables. */
#include "oci/schema.h"

static uint64_t unsigned_at(const void *value, size_t size)
{
	if (size == sizeof(uint16_t))
		return *(const uint16_t *)value;
	return size == sizeof(uint32_t) ? *(const uint32_t *)value : *(const uint64_t *)value;
}

static void encode_maybe(struct json_writer *out, const char *key, const struct schema *element,
                         const void *value)
{
	struct maybe_unsigned maybe;

	memcpy(&maybe, value, sizeof(maybe));
	if (maybe.set && element->kind == SCHEMA_BOOL)
		json_put_bool(out, key, maybe.value != 0);
	else if (maybe.set)
		schema_encode(out, key, element, value);
}

static void encode_list(struct json_writer *out, const char *key, const struct schema *schema,
                        const void *value)
{
	const bool is_map = schema->kind == SCHEMA_MAP;
	const size_t key_size = is_map ? sizeof(char *) : 0;
	LIST(const char) list;

	memcpy(&list, value, sizeof(list));
	(is_map ? json_open_object : json_open_array)(out, key);
	for (size_t i = 0; i < list.count; i++) {
		const char *item = list.items + i * (key_size + schema->element->size);
		const char *name = nullptr;

		memcpy(&name, item, key_size);
		schema_encode(out, name, schema->element, item + key_size);
	}
	json_close(out);
}

void schema_encode_members(struct json_writer *out, const struct schema *schema, const void *value)
{
	for (const struct field *field = schema->fields; field->name; field++)
		schema_encode(out, field->name, field->schema, (const char *)value + field->offset);
}

void schema_encode(struct json_writer *out, const char *key, const struct schema *schema,
                   const void *value)
{
	const void *const *pointer = value;

	if (schema->encode) {
		schema->encode(out, key, value);
		return;
	}
	switch (schema->kind) {
	case SCHEMA_STRING:
		if (*pointer)
			json_put_string(out, key, *pointer);
		break;
	case SCHEMA_BOOL:
		json_put_bool(out, key, *(const bool *)value);
		break;
	case SCHEMA_UNSIGNED:
		json_put_unsigned(out, key, unsigned_at(value, schema->size));
		break;
	case SCHEMA_SIGNED:
		json_put_signed(out, key,
		                schema->size == sizeof(int32_t) ? *(const int32_t *)value
		                                                : *(const int64_t *)value);
		break;
	case SCHEMA_MAYBE:
		encode_maybe(out, key, schema->element, value);
		break;
	case SCHEMA_NAME:
		json_put_string(out, key, name_of(schema->names, *(const int64_t *)value));
		break;
	case SCHEMA_NAME_SET:
		json_open_array(out, key);
		for (const struct name *name = schema->names; name->name; name++)
			if (*(const int64_t *)value & name->value)
				json_put_string(out, nullptr, name->name);
		json_close(out);
		break;
	case SCHEMA_OBJECT:
		json_open_object(out, key);
		schema_encode_members(out, schema, value);
		json_close(out);
		break;
	case SCHEMA_POINTER:
		if (*pointer)
			schema_encode(out, key, schema->element, *pointer);
		break;
	case SCHEMA_LIST:
	case SCHEMA_MAP:
		encode_list(out, key, schema, value);
		break;
	case SCHEMA_IGNORED:
		break;
	case SCHEMA_TREE:
		if (*pointer)
			json_put_tree(out, key, *pointer);
		break;
	}
}

struct buffer schema_print(struct arena *arena, const struct schema *schema, const void *value)
{
	autojson struct json_writer *out = json_writer_new(JSON_COMPACT);

	schema_encode_members(out, schema, value);
	return json_writer_copy(arena, out);
}
