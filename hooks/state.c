#include "hooks/state.h"

#include "base/error.h"

int state_read(struct arena *arena, const struct json **out)
{
	struct buffer text;
	int result = fd_read_all(arena, STDIN_FILENO, JSON_MAX_SIZE, &text);

	if (result >= 0)
		result = json_parse(arena, text, out);
	return result < 0 ? fail_within(result, "the state on standard input") : 0;
}

int state_field(const struct json *state, const char *key, enum json_type type, const char **out)
{
	const struct json *field = json_get(state, key);

	if (!field || field->type != type)
		return fail(EINVAL, "the state on standard input has no \"%s\"", key);
	*out = field->text;
	return 0;
}
