#include "policy/path.h"

#include <ctype.h>
#include <stdlib.h>

#include "base/text.h"

/* Some server, or a proxy that decodes, ends a segment or the path at each of these. */
#define DELIMITERS "\\;?#"

/* The byte that an escape at `at` stands for, or -1. */
static int escaped_byte(const char *at)
{
	if (at[0] != '%' || !isxdigit((unsigned char)at[1]) || !isxdigit((unsigned char)at[2]))
		return -1;
	return (int)strtol((char[]){ at[1], at[2], '\0' }, nullptr, 16);
}

static bool decode(const char *at, const char *end, char *out)
{
	for (const char *start = out; at < end;) {
		const bool escaped = *at == '%';
		const int byte = escaped ? escaped_byte(at) : (unsigned char)*at;

		if (byte < ' ' || byte == 0x7f || strchr(DELIMITERS, byte) ||
		    (!escaped && byte == ' '))
			return false;
		at += escaped ? 3 : 1;
		if (escaped && byte == '/') {
			out = stpcpy(out, "%2F");
			continue;
		}
		*out++ = (char)byte;
		/* An escape within an escape, which a server behind a proxy may decode again. */
		if (out - start >= 3 && escaped_byte(out - 3) >= 0)
			return false;
	}
	*out = '\0';
	return true;
}

/* `out` is never longer than `path`, which starts with a slash. */
static void join_segments(const char *path, bool resolve, char *out)
{
	char *end = out;

	while (*path) {
		const size_t length = 1 + strcspn(path + 1, "/");
		const bool up = resolve && length == 3 && text_after(path, "/..");
		const bool kept = !up && length > 1 && !(length == 2 && path[1] == '.');

		if (up && end > out)
			end = memrchr(out, '/', (size_t)(end - out));
		if (kept)
			end = mempcpy(end, path, length);
		path += length;
		if (!kept && !*path)
			*end++ = '/';
	}
	*end = '\0';
}

/* How far ".." leads depends on whether a server splits at %2F, and whether it merges slashes. */
static bool is_ambiguous(const char *path)
{
	return strstr(path, "..") && (strstr(path, "%2F") || strstr(path, "//"));
}

bool request_path_read(const char *target, struct request_path *out)
{
	const size_t length = strcspn(target, "?");
	char decoded[PATH_MAX_LENGTH + 1] = "";

	if (target[0] != '/' || length > PATH_MAX_LENGTH ||
	    !decode(target, target + length, decoded) || is_ambiguous(decoded))
		return false;
	join_segments(decoded, false, out->literal);
	join_segments(decoded, true, out->resolved);
	return true;
}

/* It keeps every place that the pattern so far can have reached, so it never backtracks. */
static bool matches(const char *pattern, const char *path)
{
	const size_t length = strlen(path);
	bool reached[PATH_MAX_LENGTH + 1] = { true };

	while (*pattern) {
		const size_t stars = strspn(pattern, "*");

		if (stars > 0) {
			for (size_t at = 0; at < length; at++)
				reached[at + 1] |= reached[at] && (stars > 1 || path[at] != '/');
		} else {
			for (size_t at = length; at > 0; at--)
				reached[at] = reached[at - 1] && path[at - 1] == *pattern;
			reached[0] = false;
		}
		pattern += stars > 0 ? stars : 1;
	}
	return reached[length];
}

bool request_path_matches(const struct request_path *path, const char *pattern)
{
	/* To a server that does split at %2F, one segment would be several. */
	return (strstr(pattern, "**") || strstr(pattern, "%2F") || !strstr(path->literal, "%2F")) &&
	       matches(pattern, path->literal) && matches(pattern, path->resolved);
}
