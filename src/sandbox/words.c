#include "sandbox/words.h"

#include <ctype.h>
#include <fnmatch.h>

string_list words_split(struct arena *arena, const char *text, const char *separators)
{
	string_list words = {};

	for (char *rest = arena_printf(arena, "%s", text), *word;
	     (word = strsep(&rest, separators));)
		if (*word)
			*LIST_APPEND(arena, words) = word;
	return words;
}

bool words_match(const char *patterns, const char *name)
{
	for (const char *word = patterns; *word; word += strspn(word, " ")) {
		const size_t length = strcspn(word, " ");

		/* Most words are ruled out by their first letter. */
		if (*word == '*' ||
		    tolower((unsigned char)*word) == tolower((unsigned char)*name)) {
			autofree char *pattern = allocated(strndup(word, length));

			if (fnmatch(pattern, name, FNM_CASEFOLD) == 0)
				return true;
		}
		word += length;
	}
	return false;
}
