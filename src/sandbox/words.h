/* Lists that are written as one string. */
#pragma once

#include "base/memory.h"
#include "base/text.h"

/* The pieces that `separators` cut `text` into, without the empty ones. */
string_list words_split(struct arena *arena, const char *text, const char *separators);

/* Whether `name` matches one of the patterns, which spaces separate, whatever its case. */
bool words_match(const char *patterns, const char *name);
