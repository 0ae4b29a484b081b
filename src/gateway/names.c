#include "gateway/names.h"

#include <search.h>

#include "gateway/gateway.h"

constexpr uint32_t FIRST_ADDRESS = 0xc6120100; /* 198.18.1.0 */

enum {
	MAX_NAMES = 32768
};

static char *names[MAX_NAMES]; /* by address */
static void *places;           /* a tree of pointers into `names` */
static size_t next_place;
static host_list hosts;

static int compare_places(const void *left, const void *right)
{
	return strcmp(*(const char *const *)left, *(const char *const *)right);
}

struct in_addr names_address_for(const char *name)
{
	char ***found = tfind(&name, &places, compare_places);

	if (!found) {
		char **place = &names[next_place++ % MAX_NAMES];

		if (*place)
			tdelete(place, &places, compare_places);
		free(*place);
		*place = allocated(strdup(name));
		found = allocated(tsearch(place, &places, compare_places));
	}
	return (struct in_addr){ htonl(FIRST_ADDRESS + (uint32_t)(*found - names)) };
}

const char *names_behind(const struct in6_addr *address)
{
	const uint32_t place = ntohl(address->s6_addr32[3]) - FIRST_ADDRESS;

	return IN6_IS_ADDR_V4MAPPED(address) && place < MAX_NAMES ? names[place] : nullptr;
}

static void add_hosts_line(char *line)
{
	static const char blanks[] = " \t\r";
	char name[POLICY_MAX_NAME + 1], *rest;
	const char *word = strtok_r(strsep(&line, "#"), blanks, &rest);
	struct in6_addr address;

	if (!word || !host_address_parse(word, &address))
		return;
	while ((word = strtok_r(nullptr, blanks, &rest)))
		if (host_name_clean(word, strlen(word), name))
			*LIST_APPEND(&gateway.arena, hosts) =
				(struct host_entry){ arena_printf(&gateway.arena, "%s", name),
				                     address };
}

int names_load_hosts(int file)
{
	autoarena struct arena arena = {};
	struct buffer text;

	lseek(file, 0, SEEK_SET);
	TRY(fd_read_all(&arena, file, SIZE_MAX, &text));
	while (text.data)
		add_hosts_line(strsep(&text.data, "\n"));
	return 0;
}

host_list names_hosts(void)
{
	return hosts;
}
