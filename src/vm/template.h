/*
 * The cache of templates: for each shape of machine, one that has booted and has served nobody.
 * A template is used only if its label is exactly what this start would have written.
 */
#pragma once

#include "vm/machine.h"

#define TEMPLATES_OFF "off"

struct vm_template {
	const char *name;    /* of its file */
	const char *summary; /* the first line of its label, or nullptr if that is damaged */
	uint64_t size;       /* the space that it takes */
	time_t age_s;
	bool expired;
};
typedef LIST(struct vm_template) template_list;

/* The directory that `--templates` chooses, which may be nullptr. nullptr if they are off. */
const char *templates_directory(struct arena *arena, const char *choice);

/* Refuses a config that could write in that directory, or in the default one. */
[[nodiscard]] int templates_check_reach(struct container *container, const char *choice);

/* Returns the machine's template, open for reading. The first caller makes it. */
[[nodiscard]] int template_open(struct arena *arena, const char *directory,
                                const struct machine *machine);

/* Oldest first. */
[[nodiscard]] int templates_list(struct arena *arena, const char *directory, template_list *out);

/* Machines that were started from them go on running. */
[[nodiscard]] int templates_prune(struct arena *arena, const char *directory);
