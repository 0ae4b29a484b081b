#include "base/memory.h"

#include <stdarg.h>
#include <stdckdint.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#if defined(__SANITIZE_ADDRESS__) || defined(FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION)
/* One block for each object, so that the sanitizer sees the end of each. */
enum {
	BLOCK_SIZE = 0
};
#else
enum {
	BLOCK_SIZE = 16 * 1024
};
#endif

struct arena_block {
	struct arena_block *previous;
	alignas(max_align_t) char data[];
};

void *allocated(void *pointer)
{
	if (!pointer) {
		(void)fputs("agentbox: out of memory\n", stderr);
		_exit(EXIT_FAILURE);
	}
	return pointer;
}

char *xasprintf(const char *format, ...)
{
	va_list args;
	char *text;

	va_start(args, format);
	if (vasprintf(&text, format, args) < 0)
		text = nullptr;
	va_end(args);
	return allocated(text);
}

void arena_free(struct arena *arena)
{
	while (arena->blocks) {
		struct arena_block *previous = arena->blocks->previous;

		free(arena->blocks);
		arena->blocks = previous;
	}
	*arena = (struct arena){};
}

void *arena_alloc(struct arena *arena, size_t count, size_t size)
{
	size_t bytes;
	char *memory;

	if (ckd_mul(&bytes, count, size) || bytes > (size_t)-1 / 2)
		return allocated(nullptr);
	if (!arena->next || bytes > arena->left) {
		const size_t capacity = bytes > BLOCK_SIZE ? bytes : BLOCK_SIZE;
		struct arena_block *block = allocated(malloc(sizeof(*block) + capacity));

		block->previous = arena->blocks;
		*arena = (struct arena){ .blocks = block, .next = block->data, .left = capacity };
	}
	memory = memset(allocated(arena->next), 0, bytes);
	bytes += -bytes % alignof(max_align_t);
	if (bytes > arena->left)
		bytes = arena->left;
	arena->next += bytes;
	arena->left -= bytes;
	return memory;
}

char *arena_strndup(struct arena *arena, const char *text, size_t length)
{
	return memcpy(arena_alloc(arena, length + 1, 1), text, length);
}

char *arena_printf(struct arena *arena, const char *format, ...)
{
	autofree char *text = nullptr;
	va_list args;
	int length;

	va_start(args, format);
	length = vasprintf(&text, format, args);
	va_end(args);
	if (length < 0)
		text = nullptr;
	return arena_strndup(arena, allocated(text), (size_t)length);
}

/* The smallest power of two above `count`. */
static size_t capacity_for(size_t count)
{
	size_t capacity = 2;

	while (capacity <= count)
		capacity *= 2;
	return capacity;
}

void *arena_list(struct arena *arena, size_t count, size_t size)
{
	return arena_alloc(arena, capacity_for(count), size);
}

void *arena_grow(struct arena *arena, void *items, size_t count, size_t size)
{
	void *grown;

	if (items && count + 1 < capacity_for(count))
		return items;
	grown = arena_list(arena, count + 1, size);
	return items ? memcpy(grown, items, count * size) : grown;
}
