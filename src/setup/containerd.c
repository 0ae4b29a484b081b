/*
 * The handlers go between two marks in config.toml. A drop-in file will not do: before 2.0, an
 * import replaces the whole section of the CRI plugin.
 *
 * containerd is the TOML parser. It dumps the configuration before and after the edit, and the two
 * must agree in everything but agentbox's handlers.
 */
#include <stdio.h>

#include "base/error.h"
#include "base/json_writer.h"
#include "base/log.h"
#include "setup/containerd_dump.h"

#define BEGIN_MARK "# BEGIN agentbox"
#define END_MARK "# END agentbox"

struct rewrite {
	const struct engine_edit *edit;
	const char *head, *tail; /* the text around the marks */
	const char *handlers;    /* the table that holds them, in this version of the format */
	const char *default_handler;
	dumped_settings before;
	runtime_list added;
};

static int cut_at_marks(struct rewrite *rewrite, const char *text)
{
	const char *begin = strstr(text, BEGIN_MARK);
	const char *end = strstr(begin ? begin : text, END_MARK);

	if (!begin != !end)
		return fail(EINVAL,
		            "it has only one of the lines \"" BEGIN_MARK "\" and \"" END_MARK "\"");
	rewrite->head = text;
	rewrite->tail = "";
	if (begin) {
		rewrite->head = arena_strndup(rewrite->edit->arena, text, (size_t)(begin - text));
		end = strchrnul(end, '\n');
		rewrite->tail = *end ? end + 1 : end;
	}
	return 0;
}

/* The dump cannot tell: it is always in the newest version. A file that states none is of 1. */
static const char *plugin_name(struct arena *arena, const char *text)
{
	const char *after_mark = text_after(text, "\xef\xbb\xbf");
	char *rest = arena_printf(arena, "%s", after_mark ? after_mark : text);
	char version = '1';
	const char *line;

	while ((line = strsep(&rest, "\n")) && *(line += strspn(line, " \t")) != '[')
		if ((line = text_after(line, "version")) && strspn(line, " \t=") > 0)
			version = line[strspn(line, " \t=")];
	if (version == '1')
		return "cri";
	return version == '2' ? "io.containerd.grpc.v1.cri" : "io.containerd.cri.v1.runtime";
}

static int find_default_handler(struct rewrite *rewrite)
{
	const char *quoted = dumped_value(rewrite->before, nullptr, "default_runtime_name");
	const char *disabled = dumped_value(rewrite->before, nullptr, "disabled_plugins");

	if (rewrite->edit->runtimes.count > 0 &&
	    (!quoted ||
	     (disabled && (text_has_word(disabled, "\"'", "cri") ||
	                   text_has_word(disabled, "\"'", "io.containerd.grpc.v1.cri")))))
		return fail(
			ENOTSUP,
			"the CRI plugin is disabled, and nothing else reads handlers; for Docker "
			"run `agentbox install docker`, and for ctr pass --runc-binary");
	rewrite->default_handler =
		quoted ? arena_strndup(rewrite->edit->arena, quoted + 1, strlen(quoted) - 2) : "";
	return 0;
}

/* A handler that is defined outside the marks is the operator's own. */
static int choose_handlers(struct rewrite *rewrite)
{
	const struct engine_edit *edit = rewrite->edit;
	const char *fallback = rewrite->default_handler;
	dumped_settings theirs;

	TRY(containerd_dump(edit, arena_printf(edit->arena, "%s%s", rewrite->head, rewrite->tail),
	                    &theirs));
	FOREACH (runtime, edit->runtimes) {
		if (dumped_value(theirs, runtime->name, "runtime_type"))
			log_warning("the handler %s has settings of its own, and stays as it is",
			            runtime->name);
		else
			*LIST_APPEND(edit->arena, rewrite->added) = *runtime;
	}
	if (is_runtime_name(fallback) && !runtimes_include(edit->runtimes, fallback) &&
	    !dumped_value(theirs, fallback, "runtime_type"))
		return fail(EBUSY, "default_runtime_name is %s: change that first", fallback);
	return 0;
}

/* The kubelet has one cgroup driver, so the handlers follow the default one. */
static void put_handler(FILE *out, const struct rewrite *rewrite, const struct runtime *runtime)
{
	const bool systemd =
		dumped_value(rewrite->before, rewrite->default_handler, "SystemdCgroup");
	autofree char *path = json_quote(runtime->path); /* also a string of TOML */

	(void)fprintf(out,
	              "[%s.%s]\n"
	              "  runtime_type = \"io.containerd.runc.v2\"\n"
	              "  pod_annotations = [\"agentbox.*\"]\n"
	              "  options = {BinaryName = %s, SystemdCgroup = %s}\n",
	              rewrite->handlers, runtime->name, path, systemd ? "true" : "false");
}

static void put_runc(FILE *out, const struct rewrite *rewrite)
{
	const char *table = nullptr;

	(void)fputs("# containerd drops its built-in handler once the file names another.\n", out);
	FOREACH (setting, rewrite->before) {
		if (!setting->handler || !streq(setting->handler, "runc"))
			continue;
		if (setting->table != table)
			(void)fprintf(out, "[%s.runc%s]\n", rewrite->handlers, setting->subtable);
		table = setting->table;
		(void)fprintf(out, "  %s = %s\n", setting->key, setting->value);
	}
}

static const char *compose(const struct rewrite *rewrite, bool with_runc)
{
	const size_t head_size = strlen(rewrite->head);
	autofree char *text = nullptr;
	size_t size;
	FILE *out = allocated(open_memstream(&text, &size));

	(void)fputs(rewrite->head, out);
	if (with_runc || rewrite->added.count > 0) {
		if (head_size > 0 && rewrite->head[head_size - 1] != '\n')
			(void)fputc('\n', out);
		(void)fputs(BEGIN_MARK ": `agentbox install containerd` replaces these lines.\n",
		            out);
		if (with_runc)
			put_runc(out, rewrite);
		FOREACH (runtime, rewrite->added)
			put_handler(out, rewrite, runtime);
		(void)fputs(END_MARK "\n", out);
	}
	(void)fputs(rewrite->tail, out);
	(void)fclose(out);
	return arena_strndup(rewrite->edit->arena, allocated(text), size);
}

/* "imports" lists the draft itself, whose name differs each time. */
static string_list other_settings(struct arena *arena, dumped_settings settings)
{
	string_list lines = {};

	FOREACH (setting, settings)
		if (!(setting->handler && is_runtime_name(setting->handler)) &&
		    !streq(setting->key, "imports"))
			*LIST_APPEND(arena, lines) =
				arena_printf(arena, "[%s] %s = %s", setting->table, setting->key,
			                     setting->value);
	return lines;
}

static int verify(const struct rewrite *rewrite, dumped_settings after)
{
	const string_list old = other_settings(rewrite->edit->arena, rewrite->before);
	const string_list new = other_settings(rewrite->edit->arena, after);

	for (size_t i = 0; i < old.count || i < new.count; i++)
		if (i == old.count || i == new.count || !streq(old.items[i], new.items[i]))
			return fail(EINVAL, "the edit would also change %s",
			            old.count < new.count ? new.items[i] : old.items[i]);
	FOREACH (runtime, rewrite->added)
		if (!dumped_value(after, runtime->name, "BinaryName"))
			return fail(EINVAL,
			            "containerd would not see the handlers, since a file in "
			            "\"imports\" replaces the CRI plugin's section");
	return 0;
}

static int edit_config_toml(const struct engine_edit *edit, const char **text)
{
	const char *old = edit->old.data ? edit->old.data : "version = 2\n";
	struct rewrite rewrite = { .edit = edit };
	dumped_settings after;

	*text = edit->old.data;
	if (edit->runtimes.count == 0 && !strstr(old, BEGIN_MARK))
		return 0;
	rewrite.handlers = arena_printf(edit->arena, "plugins.\"%s\".containerd.runtimes",
	                                plugin_name(edit->arena, old));
	TRY(cut_at_marks(&rewrite, old));
	TRY(containerd_dump(edit, old, &rewrite.before));
	TRY(find_default_handler(&rewrite));
	TRY(choose_handlers(&rewrite));
	*text = compose(&rewrite, false);
	TRY(containerd_dump(edit, *text, &after));
	if (dumped_value(rewrite.before, "runc", "runtime_type") &&
	    !dumped_value(after, "runc", "runtime_type")) {
		*text = compose(&rewrite, true);
		TRY(containerd_dump(edit, *text, &after));
	}
	return verify(&rewrite, after);
}

const struct engine engine_containerd = {
	.name = "containerd",
	.program = "containerd",
	.system_file = "/etc/containerd/config.toml",
	.reload = "restart containerd",
	.usage = "a Kubernetes RuntimeClass with `handler: agentbox`",
	.edit = edit_config_toml,
};
