/* install and uninstall. */
#include <stdio.h>

#include "base/error.h"
#include "cli/verb.h"
#include "setup/registration.h"

struct install_flags {
	const char *config;
	bool dry_run;
};

static int find_engine(const char *name, const struct engine **out)
{
	for (const struct engine *const *engine = engines; *engine; engine++) {
		*out = *engine;
		if (streq((*engine)->name, name))
			return 0;
	}
	return fail(EINVAL, "unknown engine \"%s\": use docker, podman or containerd", name);
}

static void print_plan(const struct registration *plan)
{
	FOREACH (runtime, plan->edit.runtimes)
		if (runtime->policy)
			printf("%s would select %s.\n", runtime->path, runtime->policy);
	if (!plan->changes)
		printf("%s needs no change.\n", plan->edit.file);
	else if (plan->text)
		printf("%s would become:\n%s", plan->edit.file, plan->text);
	else
		printf("%s would be removed.\n", plan->edit.file);
}

static void print_outcome(const struct registration *plan)
{
	const struct engine_edit *edit = &plan->edit;
	const struct engine *engine = plan->engine;

	if (!plan->changes)
		printf("%s needs no change.\n", edit->file);
	else
		printf("%s %s.\n", plan->text ? "Wrote" : "Removed", edit->file);
	if (plan->backup)
		printf("The old file is %s.\n", plan->backup);
	if (engine->reload && (plan->changes || edit->runtimes.count > 0))
		printf("To apply it, run: %s %s\n",
		       geteuid() == 0 ? "sudo systemctl" : "systemctl --user", engine->reload);
	if (edit->runtimes.count == 0)
		return;
	printf("Runtimes:");
	FOREACH (runtime, edit->runtimes)
		printf(" %s", runtime->name);
	printf("\nTo use one: %s\n", engine->usage);
}

static int edit_engine(const struct invocation *call, bool install)
{
	const struct install_flags *flags = call->flags;
	const struct engine *engine;
	struct registration plan;
	int result;

	TRY(find_engine(call->operands.items[0], &engine));
	result = registration_plan(call->arena, engine,
	                           flags->config ? flags->config : engine_file(call->arena, engine),
	                           install, &plan);
	if (result == 0 && !flags->dry_run)
		result = registration_apply(&plan);
	if (result == -EACCES && geteuid() != 0)
		return fail_within(result, "this needs root");
	TRY(result);
	if (flags->dry_run)
		print_plan(&plan);
	else
		print_outcome(&plan);
	return 0;
}

static int install(const struct invocation *call)
{
	return edit_engine(call, true);
}

static int uninstall(const struct invocation *call)
{
	return edit_engine(call, false);
}

static const struct flag install_flags[] = {
	FLAG("config", 0, struct install_flags, config, "FILE",
	     "edit FILE rather than the engine's usual one"),
	FLAG("dry-run", 'n', struct install_flags, dry_run, nullptr,
	     "show the new file, and change nothing"),
	{ nullptr },
};

const struct verb verb_install = {
	.name = "install",
	.operands = "docker|podman|containerd",
	.summary = "Register agentbox and its policies with an engine",
	.min_operands = 1,
	.max_operands = 1,
	.flags = install_flags,
	.flags_size = sizeof(struct install_flags),
	.run = install,
};

const struct verb verb_uninstall = {
	.name = "uninstall",
	.operands = "docker|podman|containerd",
	.summary = "Take agentbox out of an engine's configuration",
	.min_operands = 1,
	.max_operands = 1,
	.flags = install_flags,
	.flags_size = sizeof(struct install_flags),
	.run = uninstall,
};
