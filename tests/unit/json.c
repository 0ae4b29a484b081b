/* What the JSON reader keeps, and where it stops. */
#include "base/json.h"

#include <sys/mman.h>

#include "check.h"

static struct arena arena;
static const struct json *tree;

static int parse(const char *text)
{
	return json_parse(&arena, (struct buffer){ arena_printf(&arena, "%s", text), strlen(text) },
	                  &tree);
}

static int parse_nested(size_t depth)
{
	char *text = arena_alloc(&arena, 2 * depth + 1, 1);

	memset(text, '[', depth);
	memset(text + depth, ']', depth);
	return parse(text);
}

static int read_file_of(size_t size)
{
	autoclose int fd = memfd_create("config", MFD_CLOEXEC);
	struct buffer text;

	CHECK(ftruncate(fd, (off_t)size) == 0);
	return fd_read_all(&arena, fd, JSON_MAX_SIZE, &text);
}

static void check_limits(void)
{
	autoclose int endless = open("/dev/zero", O_RDONLY | O_CLOEXEC);
	struct buffer text;

	CHECK(parse_nested(JSON_MAX_DEPTH) == 0);
	CHECK_FAILS(parse_nested(JSON_MAX_DEPTH + 1), EINVAL, "limit of 64 levels");
	CHECK_FAILS(parse_nested(1 << 20), EINVAL, "limit of 64 levels");
	CHECK(read_file_of(JSON_MAX_SIZE) == 0);
	CHECK_FAILS(read_file_of(JSON_MAX_SIZE + 1), EFBIG, "limit of 16777216 bytes");
	CHECK_FAILS(fd_read_all(&arena, endless, JSON_MAX_SIZE, &text), EFBIG, "limit");
}

static void check_refusals(void)
{
	static const char *const malformed[] = { "",           " ",          "{",           "[1,]",
		                                 "{} {}",      "{\"a\":1,}", "// note\n{}", "[01]",
		                                 "[\"\xff\"]", "[\"a\nb\"]" };
	char utf16[] = "{\0}\0";

	FOREACH_IN_TABLE (text, malformed)
		CHECK_THAT(parse(*text) == -EINVAL, "%s", *text);
	CHECK_FAILS(parse("{\"path\": \"a\\u0000b\"}"), EINVAL, "NUL");
	CHECK_FAILS(parse("{\"a\\u0000b\": 1}"), EINVAL, "NUL");
	CHECK_FAILS(parse("{\n\"a\": 1,\n\"cwd\": ?}"), EINVAL, "line 3, near \"cwd\"");
	CHECK_FAILS(json_parse(&arena, (struct buffer){ utf16, sizeof(utf16) - 1 }, &tree), EINVAL,
	            "UTF-16");
}

static void check_tree(void)
{
	const struct json *inner;

	CHECK(parse("\xef\xbb\xbf{\r\n\"big\": 18446744073709551615, \"text\": \"\\u00e9\\n\",\r\n"
	            "\"inner\": [ null, {} ]}\r\n") == 0);
	CHECK(tree->type == JSON_OBJECT && tree->count == 3);
	CHECK_TEXT(json_get(tree, "big")->text, "18446744073709551615");
	CHECK_TEXT(json_get(tree, "text")->text, "\u00e9\n");
	inner = json_get(tree, "inner");
	CHECK(inner->count == 2 && inner->children->type == JSON_NULL);
	CHECK_TEXT(arena_strndup(&arena, inner->text, inner->length), "[ null, {} ]");
	CHECK(!json_get(tree, "missing") && !json_get(inner, "big") && !json_get(nullptr, "big"));
}

int main(void)
{
	check_limits();
	check_refusals();
	check_tree();
	arena_free(&arena);
	return 0;
}
