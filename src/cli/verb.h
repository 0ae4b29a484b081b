/* A verb of the command line: its flags as a table, and the function that does it. */
#pragma once

#include "container/container.h"

enum flag_kind {
	FLAG_SWITCH, /* sets a bool */
	FLAG_TEXT,   /* sets a const char * */
	FLAG_LIST,   /* appends to a string_list */
};

/* A table of these ends with a nullptr name. */
struct flag {
	const char *name;
	char letter;
	enum flag_kind kind;
	size_t offset; /* in the verb's own structure */
	const char *value_name, *help;
};

/* clang-format off */
#define FLAG(name, letter, type, member, value_name, help) {                                       \
	name, letter,                                                                              \
	_Generic(((type *)0)->member, bool: FLAG_SWITCH, const char *: FLAG_TEXT,                  \
		 string_list: FLAG_LIST),                                                          \
	offsetof(type, member), value_name, help }
/* clang-format on */

struct invocation {
	struct arena *arena;
	const char *root;
	enum cgroup_manager cgroup_manager;
	bool rootless_cgroups;
	bool always_vm;     /* the program was called as agentbox-vm */
	const char *policy; /* the file that its name or --policy has chosen, or nullptr */
	const char *templates;
	const void *flags;    /* the verb's own structure */
	string_list operands; /* ends with nullptr */
};

enum {
	ANY_NUMBER = 1 << 30
};

struct verb {
	const char *name, *operands, *summary;
	size_t min_operands, max_operands; /* with ANY_NUMBER, flags end at the first operand */
	const struct flag *flags;
	size_t flags_size;
	bool enters_container;
	int failure_status; /* if not 1 */
	/* Returns the exit status, or a failure. */
	int (*run)(const struct invocation *call);
};

extern const struct verb *const verbs[]; /* ends with nullptr */

/* Opens the container that the first operand names. */
[[nodiscard]] static inline int open_named(const struct invocation *call, struct container *out)
{
	return container_open(out, call->root, call->operands.items[0]);
}
