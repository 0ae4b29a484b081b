/* The path of an HTTP request, in the forms in which rules see it. */
#pragma once

enum {
	PATH_MAX_LENGTH = 8192
};

/*
 * Both have their escapes decoded (but for %2F, which is no separator), and no query, "." or
 * empty segment. Servers differ in whether ".." means anything, so a rule has to match both.
 */
struct request_path {
	char literal[PATH_MAX_LENGTH + 1];
	char resolved[PATH_MAX_LENGTH + 1];
};

/* Returns false for a path that is too long or malformed, or that servers read in further ways. */
bool request_path_read(const char *target, struct request_path *out);

/* In a pattern, "*" stands for any text within a segment, and "**" for any text at all. */
bool request_path_matches(const struct request_path *path, const char *pattern);
