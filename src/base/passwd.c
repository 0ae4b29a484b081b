#include "base/passwd.h"

#include "base/text.h"

const char *passwd_field(struct arena *arena, struct buffer passwd, uint32_t uid,
                         enum passwd_field wanted)
{
	for (const char *next = passwd.data; is_set(next); next += strspn(next, "\r\n")) {
		const size_t length = strcspn(next, "\r\n");
		autofree char *line = allocated(strndup(next, length));
		const char *fields[PASSWD_HOME + 1];
		char *rest = line;
		uint64_t id;

		next += length;
		for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
			fields[i] = strsep(&rest, ":");
		if (line[0] != '#' && fields[PASSWD_UID] &&
		    parse_unsigned(fields[PASSWD_UID], UINT32_MAX, &id) == 0 && id == uid)
			return is_set(fields[wanted]) ? arena_printf(arena, "%s", fields[wanted])
			                              : nullptr;
	}
	return nullptr;
}
