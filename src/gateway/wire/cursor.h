/* Reads big-endian fields from bytes that anyone may have written. It never passes their end. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct cursor {
	const uint8_t *next;
	size_t left;
	bool overrun; /* once set, all that is read is empty or 0 */
};

static inline struct cursor cursor_take(struct cursor *from, size_t size)
{
	const struct cursor taken = { from->next, size };

	if (from->overrun || size > from->left)
		return *from = (struct cursor){ from->next, .overrun = true };
	from->next += size;
	from->left -= size;
	return taken;
}

static inline uint64_t cursor_number(struct cursor *from, size_t size)
{
	const struct cursor bytes = cursor_take(from, size);
	uint64_t number = 0;

	for (size_t i = 0; i < bytes.left; i++)
		number = number << 8 | bytes.next[i];
	return number;
}

/* What follows a length of `size` bytes. */
static inline struct cursor cursor_counted(struct cursor *from, size_t size)
{
	return cursor_take(from, cursor_number(from, size));
}
