#include <stdio.h>

#include "base/error.h"
#include "base/spawn.h"
#include "cgroup/members.h"
#include "cli/flags.h"
#include "vm/vm.h"

struct ps_flags {
	const char *format;
};

static int compare_pids(const void *a, const void *b)
{
	return *(const pid_t *)a - *(const pid_t *)b;
}

/* Word `index` of a line, or nullptr. */
static const char *word_at(struct arena *arena, const char *line, size_t index)
{
	for (line += strspn(line, " \t"); *line; line += strspn(line, " \t")) {
		const size_t length = strcspn(line, " \t");

		if (index-- == 0)
			return arena_strndup(arena, line, length);
		line += length;
	}
	return nullptr;
}

/* The host's ps does the formatting, so that its options work; its other rows are left out. */
static int print_table(const struct invocation *call, pid_list pids)
{
	struct arena *arena = call->arena;
	string_list argv = {};
	const char *line, *word;
	struct buffer table;
	size_t column = 0;

	*LIST_APPEND(arena, argv) = "ps";
	for (size_t i = 1; i < call->operands.count; i++)
		if (i > 1 || !streq(call->operands.items[i], "--"))
			*LIST_APPEND(arena, argv) = call->operands.items[i];
	if (argv.count == 1)
		*LIST_APPEND(arena, argv) = "-ef";
	if (spawn_and_read(arena,
	                   &(struct command){ "ps", argv.items, (const char *const *)environ },
	                   &table) < 0)
		return fail_within(-EIO, "ps");
	line = strsep(&table.data, "\n");
	while ((word = word_at(arena, line, column)) && !streq(word, "PID"))
		column++;
	if (!word)
		return fail(EINVAL, "the output of ps has no PID column");
	puts(line);
	while ((line = strsep(&table.data, "\n")) && pids.count > 0) {
		uint64_t pid;

		word = word_at(arena, line, column);
		if (word && parse_unsigned(word, INT32_MAX, &pid) == 0 &&
		    bsearch(&(pid_t){ (pid_t)pid }, pids.items, pids.count, sizeof(pid_t),
		            compare_pids))
			puts(line);
	}
	return 0;
}

static int print_guest_table(struct container *container)
{
	string_list lines = {};

	TRY(vm_list_processes(container, &lines));
	FOREACH (line, lines)
		puts(*line);
	return 0;
}

static int ps(const struct invocation *call)
{
	const struct ps_flags *flags = call->flags;
	const int wants_json = flag_wants_json(flags->format);
	autocontainer struct container container = CONTAINER_INIT;
	autojson struct json_writer *out = json_writer_new(JSON_TOP_ARRAY);
	pid_list pids = {};

	TRY(wants_json);
	TRY(open_named(call, &container));
	/* Engines ask for JSON, and look its pids up on the host. */
	if (container_is_vm(&container) && !wants_json)
		return print_guest_table(&container);
	TRY(cgroup_list(call->arena, &container.record.cgroup, &pids));
	if (pids.count > 0)
		qsort(pids.items, pids.count, sizeof(*pids.items), compare_pids);
	if (!wants_json)
		return print_table(call, pids);
	FOREACH (pid, pids)
		json_put_signed(out, nullptr, *pid);
	(void)fputs(json_writer_finish(out), stdout);
	return 0;
}

static const struct flag ps_flags[] = {
	FLAG("format", 'f', struct ps_flags, format, "FORMAT", "table (the default) or json"),
	{ nullptr },
};

const struct verb verb_ps = {
	.name = "ps",
	.operands = "ID [PS OPTION...]",
	.summary = "List a container's processes",
	.min_operands = 1,
	.max_operands = ANY_NUMBER,
	.flags = ps_flags,
	.flags_size = sizeof(struct ps_flags),
	.run = ps,
};
