/* Allocation that cannot fail: a runtime with no memory exits, and its children follow. */
#pragma once

#include <stdlib.h>

#include "base/macro.h"

static inline void free_at(void *pointer)
{
	free(*(void **)pointer);
}
#define autofree [[gnu::cleanup(free_at)]]

/* Returns `pointer`, or exits if it is nullptr. */
void *allocated(void *pointer) __attribute__((returns_nonnull));

char *xasprintf(const char *format, ...) PRINTF(1) __attribute__((returns_nonnull));

/* Memory that is freed all at once. The zero value is an empty arena. */
struct arena {
	struct arena_block *blocks;
	char *next;
	size_t left;
};

void arena_free(struct arena *arena);
#define autoarena [[gnu::cleanup(arena_free)]]

/* Zeroed, and aligned for any type. */
void *arena_alloc(struct arena *arena, size_t count, size_t size) __attribute__((returns_nonnull));
char *arena_strndup(struct arena *arena, const char *text, size_t length);
char *arena_printf(struct arena *arena, const char *format, ...) PRINTF(2);

/* Adds an element to a LIST in amortised constant time, and returns its address. */
#define LIST_APPEND(arena, list)                                                                   \
	((list).items = arena_grow((arena), (list).items, (list).count, sizeof(*(list).items)),    \
	 &(list).items[(list).count++])

/*
 * Makes room for one more than `count` items. An array's capacity is implied by its count, so
 * it must have come from here or from arena_list().
 */
void *arena_grow(struct arena *arena, void *items, size_t count, size_t size);

/* Room for `count` items and a zeroed one after them, which LIST_APPEND preserves. */
void *arena_list(struct arena *arena, size_t count, size_t size);
