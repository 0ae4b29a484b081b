/* The few macros that every module uses. */
#pragma once

#include <stddef.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))

#define MUST_USE __attribute__((warn_unused_result))
#define UNUSED __attribute__((unused))
#define PRINTF(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

/* A counted array. The zero value is the empty list. */
#define LIST(type)                                                                                 \
	struct {                                                                                   \
		__typeof__(type) *items;                                                           \
		size_t count;                                                                      \
	}

/* Both declare `item`, a pointer to each element in turn. */
#define FOREACH(item, list)                                                                        \
	for (__typeof__ (&*(list).items)(item) = (list).items;                                     \
	     (item) && (item) < (list).items + (list).count; (item)++)
#define FOREACH_IN_TABLE(item, table)                                                              \
	for (__typeof__ (&(table)[0])(item) = (table); (item) < (table) + ARRAY_SIZE(table);       \
	     (item)++)

/* Returns from the calling function if `call` fails. */
#define TRY(call)                                                                                  \
	do {                                                                                       \
		const int try_result = (call);                                                     \
		if (try_result < 0)                                                                \
			return try_result;                                                         \
	} while (0)
