#include "setup/containerd_dump.h"

#include "base/beneath.h"
#include "base/error.h"
#include "base/spawn.h"

#define HANDLERS ".containerd.runtimes."

enum {
	TIMEOUT_S = 60
};

static void enter_table(struct arena *arena, char *header, struct dumped_setting *out)
{
	const char *name = strstr(header, HANDLERS);

	for (char *quote = header; (quote = strchr(quote, '\''));)
		*quote = '"';
	header[strcspn(header, "]")] = '\0';
	*out = (struct dumped_setting){ .table = header + strspn(header, "[") };
	if (name) {
		name += strlen(HANDLERS);
		out->subtable = strchrnul(name, '.');
		out->handler = arena_strndup(arena, name, (size_t)(out->subtable - name));
	}
}

/* containerd's warnings are among the lines, and have no " = " after their first word. */
static dumped_settings parse(struct arena *arena, char *dump)
{
	struct dumped_setting setting = { .table = "" };
	dumped_settings settings = {};
	char *line;

	while ((line = strsep(&dump, "\n"))) {
		line += strspn(line, " ");
		if (*line == '[') {
			enter_table(arena, line, &setting);
			continue;
		}
		setting.key = strsep(&line, " ");
		setting.value = line ? text_after(line, "= ") : nullptr;
		if (setting.value && !text_has_word("\"\" '' 0 false []", " ", setting.value))
			*LIST_APPEND(arena, settings) = setting;
	}
	return settings;
}

static int run_dump(struct arena *arena, const char *file, struct buffer *out)
{
	return spawn_and_read(
		arena,
		&(struct command){
			.path = engine_containerd.program,
			.argv = (const char *const[]){ engine_containerd.program, "--config", file,
	                                               "config", "dump", nullptr },
			.timeout_s = TIMEOUT_S,
		},
		out);
}

int containerd_dump(const struct engine_edit *edit, const char *text, dumped_settings *out)
{
	/* Imports may be relative to the file, so the draft lies beside it if it can. */
	const char *directory = path_parent(edit->arena, edit->file);
	char *draft = arena_printf(edit->arena, "%s/.agentbox-draft.XXXXXX",
	                           access(directory, W_OK) == 0 ? directory : "/tmp");
	autoclose int fd = mkostemp(draft, O_CLOEXEC);
	struct buffer dump = {};
	int result;

	if (fd < 0)
		return fail_errno("create %s", draft);
	result = fd_write_all(fd, text, strlen(text));
	if (result == 0)
		result = run_dump(edit->arena, draft, &dump);
	unlink(draft);
	if (result < 0)
		return fail_within(result, "`containerd config dump` failed");
	*out = parse(edit->arena, dump.data);
	return 0;
}

const char *dumped_value(dumped_settings settings, const char *handler, const char *key)
{
	FOREACH (setting, settings)
		if (streq(setting->key, key) &&
		    streq(setting->handler ? setting->handler : "", handler ? handler : ""))
			return setting->value;
	return nullptr;
}
