/*
 * Turns a JSON tree into C structures, as tables describe them. As in runc, member names match
 * whatever their case, null means absent, and unknown members are ignored. A known member that
 * appears twice is an error, because two readers could disagree about which one counts.
 */
#pragma once

#include "base/json_writer.h"
#include "base/text.h"

/* Numbers for which absent and zero differ. */
struct maybe_signed {
	int64_t value;
	bool set;
};
struct maybe_unsigned {
	uint64_t value;
	bool set;
};

/* An entry of a JSON object that is used as a map of strings. */
struct pair {
	const char *key, *value;
};
typedef LIST(struct pair) pair_list;

enum schema_kind {
	SCHEMA_STRING,
	SCHEMA_BOOL,
	SCHEMA_UNSIGNED,
	SCHEMA_SIGNED,
	SCHEMA_MAYBE,    /* a struct maybe_*, or a bool that sets one to 0 or 1 */
	SCHEMA_NAME,     /* a string, stored as its int64_t value in `names` */
	SCHEMA_NAME_SET, /* an array of those, or-ed together */
	SCHEMA_OBJECT,
	SCHEMA_POINTER, /* to an `element` in the arena; nullptr when absent */
	SCHEMA_LIST,
	SCHEMA_MAP,     /* a LIST of structures, each a key and then the value */
	SCHEMA_IGNORED, /* stores nothing, but still gets its `finish` */
	SCHEMA_TREE,    /* the const struct json * itself */
};

struct schema {
	enum schema_kind kind;
	size_t size;
	const struct name *names;
	const struct field *fields; /* ends with a nullptr name */
	const struct schema *element;
	bool strict; /* an object that refuses null, unknown members and names in another case */
	/* Checks the decoded value, and fills in what follows from it. */
	int (*finish)(struct arena *arena, void *value, const struct json *source);
	/* For a value that `finish` has turned into something else. */
	void (*encode)(struct json_writer *out, const char *key, const void *value);
};

struct field {
	const char *name;
	size_t offset;
	const struct schema *schema;
	bool required;
};

extern const struct schema schema_string, schema_bool, schema_u16, schema_u32, schema_u64,
	schema_i32, schema_i64, schema_maybe_signed, schema_maybe_unsigned, schema_maybe_bool,
	schema_strings, schema_pairs, schema_tree;

/* clang-format off */
#define SCHEMA_OF(member) _Generic((member),                                                       \
	const char *: &schema_string,                                                              \
	bool: &schema_bool,                                                                        \
	uint16_t: &schema_u16,                                                                     \
	uint32_t: &schema_u32,                                                                     \
	uint64_t: &schema_u64,                                                                     \
	int32_t: &schema_i32,                                                                      \
	int64_t: &schema_i64,                                                                      \
	struct maybe_signed: &schema_maybe_signed,                                                 \
	struct maybe_unsigned: &schema_maybe_unsigned,                                             \
	string_list: &schema_strings,                                                              \
	pair_list: &schema_pairs,                                                                  \
	const struct json *: &schema_tree)

/* Rows of a field table. The first two take the schema from the member's type. */
#define OPTIONAL(name, type, member) OPTIONAL_AS(name, type, member, SCHEMA_OF(((type *)0)->member))
#define REQUIRED(name, type, member) REQUIRED_AS(name, type, member, SCHEMA_OF(((type *)0)->member))
#define OPTIONAL_AS(name, type, member, schema) { name, offsetof(type, member), schema, false }
#define REQUIRED_AS(name, type, member, schema) { name, offsetof(type, member), schema, true }

#define OBJECT_OF(type, table, check) \
	{ SCHEMA_OBJECT, sizeof(type), .fields = (table), .finish = (check) }
#define STRICT_OBJECT_OF(type, table, check) \
	{ SCHEMA_OBJECT, sizeof(type), .fields = (table), .strict = true, .finish = (check) }
#define POINTER_TO(item) &(const struct schema){ SCHEMA_POINTER, .element = (item) }
#define LIST_OF(item) &(const struct schema){ SCHEMA_LIST, .element = (item) }
#define MAP_OF(item) &(const struct schema){ SCHEMA_MAP, .element = (item) }
#define NAME_IN(table) &(const struct schema){ SCHEMA_NAME, sizeof(int64_t), .names = (table) }
#define NAMES_IN(table) &(const struct schema){ SCHEMA_NAME_SET, sizeof(int64_t), .names = (table) }
/* clang-format on */

/* `out` starts zeroed. An error begins with the field's path, as in "mounts[2].options". */
[[nodiscard]] int schema_decode(struct arena *arena, const struct schema *schema,
                                const struct json *source, void *out);

/* Parses `text` and decodes it. An error begins with `file`. */
[[nodiscard]] int schema_parse(struct arena *arena, const struct schema *schema, const char *file,
                               struct buffer text, void *out);

/* Returns a failure that suggests the nearest of `fields`, or else lists them. */
[[nodiscard]] int schema_refuse_key(const struct field *fields, const char *key);

/* Writes what schema_decode() would read back as `value`. What is absent is left out. */
void schema_encode(struct json_writer *out, const char *key, const struct schema *schema,
                   const void *value);

/* The same for an object's members, into the object that is open in `out`. */
void schema_encode_members(struct json_writer *out, const struct schema *schema, const void *value);

/* An object as compact JSON text. */
struct buffer schema_print(struct arena *arena, const struct schema *schema, const void *value);
