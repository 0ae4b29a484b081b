/* The few macros that every module uses. */
#pragma once

#include <stddef.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))

#define PRINTF(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

/* A counted array. The zero value is the empty list. */
#define LIST(type)                                                                                 \
	struct {                                                                                   \
		typeof(type) *items;                                                               \
		size_t count;                                                                      \
	}

/* Both declare `item`, a pointer to each element in turn. */
#define FOREACH(item, list)                                                                        \
	for (auto item = (list).items; (item) && (item) < (list).items + (list).count; (item)++)
#define FOREACH_IN_TABLE(item, table)                                                              \
	for (auto item = (table); (item) < (table) + ARRAY_SIZE(table); (item)++)

/* Returns from the calling function if `call` fails. */
#define TRY(call)                                                                                  \
	do {                                                                                       \
		const int try_result = (call);                                                     \
		if (try_result < 0)                                                                \
			return try_result;                                                         \
	} while (0)
