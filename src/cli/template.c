#include <inttypes.h>
#include <stdio.h>

#include "base/error.h"
#include "cli/flags.h"
#include "vm/template.h"

struct template_flags {
	const char *format;
};

struct shape {
	const char *runtime;
	uint64_t cpus, memory;
};

/* A runtime's name can have spaces in it, so the summary is read from its end. */
static struct shape shape_of(struct arena *arena, const struct vm_template *saved)
{
	char *text = arena_printf(arena, "%s", saved->summary ? saved->summary : "");
	autofree char *printable = nullptr;
	struct shape shape = {};
	uint64_t *const numbers[] = { &shape.memory, &shape.cpus };

	FOREACH_IN_TABLE (number, numbers) {
		char *space = strrchr(text, ' ');

		if (!space || parse_unsigned(space + 1, UINT64_MAX, *number) < 0)
			return (struct shape){ "(damaged)" };
		*space = '\0';
	}
	printable = text_printable(text);
	shape.runtime = arena_printf(arena, "%s", printable);
	return shape;
}

static void print_json(struct arena *arena, template_list templates)
{
	autojson struct json_writer *out = json_writer_new(JSON_TOP_ARRAY);

	FOREACH (each, templates) {
		const struct shape shape = shape_of(arena, each);

		json_open_object(out, nullptr);
		json_put_string(out, "runtime", shape.runtime);
		json_put_unsigned(out, "cpus", shape.cpus);
		json_put_unsigned(out, "memory", shape.memory);
		json_put_unsigned(out, "size", each->size);
		json_put_signed(out, "age", each->age_s);
		json_put_bool(out, "expired", each->expired);
		json_close(out);
	}
	(void)fputs(json_writer_finish(out), stdout);
}

static void print_table(struct arena *arena, template_list templates)
{
	printf("%-20s %4s %10s %8s %8s\n", "RUNTIME", "CPUS", "MEMORY", "SIZE", "AGE");
	FOREACH (each, templates) {
		const struct shape shape = shape_of(arena, each);

		printf("%-20s %4" PRIu64 " %6" PRIu64 " MiB %4" PRIu64 " MiB %4jd min%s\n",
		       shape.runtime, shape.cpus, shape.memory >> 20, each->size >> 20,
		       (intmax_t)each->age_s / 60, each->expired ? ", expired" : "");
	}
}

static int manage(const struct invocation *call)
{
	const struct template_flags *flags = call->flags;
	const char *action = call->operands.items[0];
	const char *directory = templates_directory(call->arena, call->templates);
	const int wants_json = flag_wants_json(flags->format);
	template_list templates = {};

	TRY(wants_json);
	if (!text_has_word("list prune", " ", action))
		return fail(EINVAL, "template: \"%s\" is neither list nor prune", action);
	if (!directory)
		return fail(EINVAL, "template: --templates is off, and names no directory");
	if (streq(action, "prune"))
		return templates_prune(call->arena, directory);
	TRY(templates_list(call->arena, directory, &templates));
	(wants_json ? print_json : print_table)(call->arena, templates);
	return 0;
}

static const struct flag template_flags[] = {
	FLAG("format", 'f', struct template_flags, format, "FORMAT", "table (the default) or json"),
	{ nullptr },
};

const struct verb verb_template = {
	.name = "template",
	.operands = "list|prune",
	.summary = "Show or remove the saved machines that microVMs start from",
	.min_operands = 1,
	.max_operands = 1,
	.flags = template_flags,
	.flags_size = sizeof(struct template_flags),
	.run = manage,
};
