#include "oci/schema.h"

#include <strings.h>
#include <sys/param.h>

#include "base/error.h"

const struct schema schema_string = { SCHEMA_STRING, sizeof(char *) };
const struct schema schema_bool = { SCHEMA_BOOL, sizeof(bool) };
const struct schema schema_u16 = { SCHEMA_UNSIGNED, sizeof(uint16_t) };
const struct schema schema_u32 = { SCHEMA_UNSIGNED, sizeof(uint32_t) };
const struct schema schema_u64 = { SCHEMA_UNSIGNED, sizeof(uint64_t) };
const struct schema schema_i32 = { SCHEMA_SIGNED, sizeof(int32_t) };
const struct schema schema_i64 = { SCHEMA_SIGNED, sizeof(int64_t) };
const struct schema schema_maybe_signed = { SCHEMA_MAYBE, .element = &schema_i64 };
const struct schema schema_maybe_unsigned = { SCHEMA_MAYBE, .element = &schema_u64 };
const struct schema schema_maybe_bool = { SCHEMA_MAYBE, .element = &schema_bool };
const struct schema schema_strings = { SCHEMA_LIST, .element = &schema_string };
const struct schema schema_pairs = { SCHEMA_MAP, .element = &schema_string };
const struct schema schema_tree = { SCHEMA_TREE, sizeof(struct json *) };

enum {
	MAX_KEY_LENGTH = 32
};

struct decoder {
	struct arena *arena;
	char *path; /* to the value that failed, built from the inside out */
};

static int decode(struct decoder *decoder, const struct schema *schema, const struct json *source,
                  void *out);

/* Notes that the failure lies in the member `key`, or in element `index` if that is nullptr. */
static int failed_in(struct decoder *decoder, int result, const char *key, size_t index)
{
	const char *inner = decoder->path ? decoder->path : "";

	decoder->path = key ? arena_printf(decoder->arena, ".%s%s", key, inner)
	                    : arena_printf(decoder->arena, "[%zu]%s", index, inner);
	return result;
}

static int expect(const struct json *source, enum json_type type)
{
	static const char *const descriptions[] = {
		[JSON_NULL] = "null",        [JSON_FALSE] = "a boolean", [JSON_TRUE] = "a boolean",
		[JSON_NUMBER] = "a number",  [JSON_STRING] = "a string", [JSON_ARRAY] = "an array",
		[JSON_OBJECT] = "an object",
	};

	if (source->type == type || (type == JSON_TRUE && source->type == JSON_FALSE))
		return 0;
	return fail(EINVAL, "expected %s, found %s", descriptions[type],
	            descriptions[source->type]);
}

static int decode_integer(const struct schema *schema, const struct json *source, void *out)
{
	const uint64_t max = UINT64_MAX >> (64 - 8 * schema->size);
	uint64_t bits;
	int64_t value;

	TRY(expect(source, JSON_NUMBER));
	if (schema->kind == SCHEMA_UNSIGNED) {
		TRY(parse_unsigned(source->text, max, &bits));
	} else {
		TRY(parse_signed(source->text, -(int64_t)(max / 2) - 1, (int64_t)(max / 2),
		                 &value));
		bits = (uint64_t)value;
	}
	if (schema->size == sizeof(uint16_t))
		*(uint16_t *)out = (uint16_t)bits;
	else if (schema->size == sizeof(uint32_t))
		*(uint32_t *)out = (uint32_t)bits;
	else
		*(uint64_t *)out = bits;
	return 0;
}

static int decode_maybe(const struct schema *element, const struct json *source, void *out)
{
	const bool set = true;

	memcpy((char *)out + offsetof(struct maybe_unsigned, set), &set, sizeof(set));
	if (element->kind != SCHEMA_BOOL)
		return decode_integer(element, source, out);
	*(uint64_t *)out = source->type == JSON_TRUE;
	return expect(source, JSON_TRUE);
}

static int decode_name(const struct name *names, const struct json *source, int64_t *out)
{
	const struct name *found;

	TRY(expect(source, JSON_STRING));
	found = name_find(names, source->text);
	if (!found)
		return fail(EINVAL, "unknown value \"%s\"", source->text);
	*out |= found->value;
	return 0;
}

/* Insertions, deletions and replacements, whatever the case. `known` is short. */
static size_t edit_distance(const char *known, const char *given)
{
	const size_t length = strnlen(known, MAX_KEY_LENGTH);
	size_t row[MAX_KEY_LENGTH + 1];

	for (size_t i = 0; i <= length; i++)
		row[i] = i;
	for (; *given; given++) {
		size_t diagonal = row[0]++;

		for (size_t i = 1; i <= length; i++) {
			const size_t replaced =
				diagonal + (strncasecmp(known + i - 1, given, 1) != 0);

			diagonal = row[i];
			row[i] = MIN(replaced, MIN(row[i], row[i - 1]) + 1);
		}
	}
	return row[length];
}

int schema_refuse_key(const struct field *fields, const char *key)
{
	autoarena struct arena arena = {};
	const char *nearest = nullptr, *all = nullptr;
	size_t least = SIZE_MAX;

	for (const struct field *field = fields; field->name; field++) {
		const size_t distance = edit_distance(field->name, key);

		if (distance < least && distance <= (strlen(field->name) + 1) / 2) {
			least = distance;
			nearest = field->name;
		}
		all = all ? arena_printf(&arena, "%s, %s", all, field->name) : field->name;
	}
	return nearest ? fail(EINVAL, "unknown key \"%.64s\": did you mean \"%s\"?", key, nearest)
	               : fail(EINVAL, "unknown key \"%.64s\": the keys are %s", key, all);
}

/* Ends at the table's nullptr name if there is none. The first letter rules out nearly all. */
static const struct field *find_field(const struct field *field, const char *key)
{
	enum {
		CASE_BIT = 'a' ^ 'A'
	};

	while (field->name &&
	       ((*field->name ^ *key) & ~CASE_BIT || strcasecmp(field->name, key) != 0))
		field++;
	return field;
}

static int decode_object(struct decoder *decoder, const struct schema *schema,
                         const struct json *source, char *out)
{
	const struct field *fields = schema->fields;
	uint64_t seen = 0;

	TRY(expect(source, JSON_OBJECT));
	JSON_FOREACH (member, source) {
		const struct field *field = find_field(fields, member->key);
		uint64_t bit;
		int result;

		if (schema->strict && !(field->name && streq(field->name, member->key)))
			return schema_refuse_key(fields, member->key);
		if (!field->name || (member->type == JSON_NULL && !schema->strict))
			continue;
		bit = UINT64_C(1) << (field - fields);
		result = seen & bit ? fail(EINVAL, "appears twice")
		                    : decode(decoder, field->schema, member, out + field->offset);
		if (result < 0)
			return failed_in(decoder, result, field->name, 0);
		seen |= bit;
	}
	for (const struct field *field = fields; field->name; field++, seen >>= 1)
		if (field->required && !(seen & 1))
			return failed_in(decoder, fail(EINVAL, "is required"), field->name, 0);
	return 0;
}

static int decode_list(struct decoder *decoder, const struct schema *schema,
                       const struct json *source, void *out)
{
	const bool is_map = schema->kind == SCHEMA_MAP;
	const size_t key_size = is_map ? sizeof(char *) : 0;
	const size_t stride = key_size + schema->element->size;
	LIST(char) list = {};

	TRY(expect(source, is_map ? JSON_OBJECT : JSON_ARRAY));
	list.items = arena_list(decoder->arena, source->count, stride);
	JSON_FOREACH (child, source) {
		char *item = list.items + stride * list.count;
		int result;

		if (is_map && child->type == JSON_NULL)
			continue;
		memcpy(item, &child->key, key_size);
		result = decode(decoder, schema->element, child, item + key_size);
		if (result < 0)
			return failed_in(decoder, result, child->key, list.count);
		list.count++;
	}
	memcpy(out, &list, sizeof(list));
	return 0;
}

static int decode_value(struct decoder *decoder, const struct schema *schema,
                        const struct json *source, void *out)
{
	switch (schema->kind) {
	case SCHEMA_STRING:
		*(const char **)out = source->text;
		return expect(source, JSON_STRING);
	case SCHEMA_BOOL:
		*(bool *)out = source->type == JSON_TRUE;
		return expect(source, JSON_TRUE);
	case SCHEMA_UNSIGNED:
	case SCHEMA_SIGNED:
		return decode_integer(schema, source, out);
	case SCHEMA_MAYBE:
		return decode_maybe(schema->element, source, out);
	case SCHEMA_NAME:
		return decode_name(schema->names, source, out);
	case SCHEMA_NAME_SET:
		TRY(expect(source, JSON_ARRAY));
		JSON_FOREACH (child, source)
			TRY(decode_name(schema->names, child, out));
		return 0;
	case SCHEMA_OBJECT:
		return decode_object(decoder, schema, source, out);
	case SCHEMA_POINTER:
		*(void **)out = arena_alloc(decoder->arena, 1, schema->element->size);
		return decode(decoder, schema->element, source, *(void **)out);
	case SCHEMA_LIST:
	case SCHEMA_MAP:
		return decode_list(decoder, schema, source, out);
	case SCHEMA_IGNORED:
		return 0;
	case SCHEMA_TREE:
		*(const struct json **)out = source;
		return 0;
	}
	abort();
}

static int decode(struct decoder *decoder, const struct schema *schema, const struct json *source,
                  void *out)
{
	TRY(decode_value(decoder, schema, source, out));
	return schema->finish ? schema->finish(decoder->arena, out, source) : 0;
}

int schema_decode(struct arena *arena, const struct schema *schema, const struct json *source,
                  void *out)
{
	struct decoder decoder = { .arena = arena };
	const int result = decode(&decoder, schema, source, out);

	if (result < 0 && decoder.path)
		return fail_within(result, "%s", decoder.path + (decoder.path[0] == '.'));
	return result;
}

int schema_parse(struct arena *arena, const struct schema *schema, const char *file,
                 struct buffer text, void *out)
{
	const struct json *tree;
	int result = json_parse(arena, text, &tree);

	if (result == 0)
		result = schema_decode(arena, schema, tree, out);
	return result < 0 ? fail_within(result, "%s", file) : 0;
}
