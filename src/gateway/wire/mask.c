#include "gateway/wire/mask.h"

#include "base/memory.h"

void mask_init(struct mask *mask, const string_list *patterns)
{
	*mask = (struct mask){ patterns, .held = allocated(evbuffer_new()) };
}

void mask_free(struct mask *mask)
{
	evbuffer_free(mask->held);
}

/* The longest end of the data that is the start of a pattern, but not all of it. */
static size_t undecided_size(const string_list *patterns, const char *data, size_t size)
{
	size_t longest = 0;

	FOREACH (pattern, *patterns)
		for (size_t length = strnlen(*pattern + 1, size); length > longest; length--)
			if (memcmp(data + size - length, *pattern, length) == 0)
				longest = length;
	return longest;
}

/* Matches are sought in the original, since they may overlap. Returns where the last one ends. */
static size_t cover(const struct mask *mask, const char *pattern, const char *data, size_t size,
                    char *copy, size_t passed)
{
	const size_t length = strlen(pattern);
	size_t end = 0;

	for (const char *match = data;
	     (match = memmem(match, size - (size_t)(match - data), pattern, length)) &&
	     match < data + passed;
	     match++) {
		const size_t start = (size_t)(match - data);

		end = mask->covers_rest ? SIZE_MAX : start + length;
		memset(copy + start, '*', (end < passed ? end : passed) - start);
	}
	return end;
}

void mask_pass(struct mask *mask, struct evbuffer *in, struct evbuffer *out, bool last)
{
	size_t size, passed, end = mask->covered;
	struct evbuffer_iovec copy;
	const char *data;

	evbuffer_add_buffer(mask->held, in);
	size = evbuffer_get_length(mask->held);
	if (last)
		mask->covered = 0;
	if (mask->patterns->count == 0 || size == 0) {
		evbuffer_add_buffer(out, mask->held);
		return;
	}
	data = allocated(evbuffer_pullup(mask->held, -1));
	passed = last ? size : size - undecided_size(mask->patterns, data, size);
	if (passed == 0)
		return;
	if (evbuffer_reserve_space(out, (ssize_t)passed, &copy, 1) != 1)
		allocated(nullptr);
	memcpy(copy.iov_base, data, copy.iov_len = passed);
	memset(copy.iov_base, '*', end < passed ? end : passed);
	FOREACH (pattern, *mask->patterns) {
		const size_t its_end = cover(mask, *pattern, data, size, copy.iov_base, passed);

		end = its_end > end ? its_end : end;
	}
	mask->covered = end > passed && !last ? end - passed : 0;
	evbuffer_commit_space(out, &copy, 1);
	evbuffer_drain(mask->held, passed);
}
