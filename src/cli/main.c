/* Global flags, and the choice of verb. */
#include <seccomp.h>
#include <signal.h>
#include <stdio.h>

#include "base/error.h"
#include "base/log.h"
#include "base/privilege.h"
#include "cli/flags.h"
#include "container/seal.h"

struct globals {
	const char *log, *log_format, *root, *rootless, *cgroup_manager, *policy, *templates;
	bool debug, systemd_cgroup, version;
};

static const struct flag global_flags[] = {
	FLAG("root", 0, struct globals, root, "DIR", "keep containers' state in DIR"),
	FLAG("log", 0, struct globals, log, "FILE", "append messages to FILE"),
	FLAG("log-format", 0, struct globals, log_format, "FORMAT", "text (the default) or json"),
	FLAG("debug", 0, struct globals, debug, nullptr, "log more"),
	FLAG("systemd-cgroup", 0, struct globals, systemd_cgroup, nullptr,
	     "have systemd make the cgroup, from \"slice:prefix:name\""),
	FLAG("cgroup-manager", 0, struct globals, cgroup_manager, "NAME",
	     "cgroupfs (the default), systemd or disabled"),
	FLAG("rootless", 0, struct globals, rootless, "WHEN",
	     "do without a cgroup that cannot be made: true, false or auto"),
	FLAG("policy", 0, struct globals, policy, "FILE",
	     "create containers under the policy in FILE"),
	FLAG("templates", 0, struct globals, templates, "DIR|off",
	     "keep microVM templates in DIR, or use none"),
	FLAG("version", 'v', struct globals, version, nullptr, "show the version"),
	{ nullptr },
};

static int print_help(const struct verb *verb)
{
	if (verb) {
		printf("Usage: agentbox [GLOBAL OPTIONS] %s [OPTIONS] %s\n\n%s.\n\nOptions:\n",
		       verb->name, verb->operands, verb->summary);
		flags_print(verb->flags);
		return 0;
	}
	printf("Usage: agentbox [GLOBAL OPTIONS] COMMAND [OPTIONS] [ARGUMENTS]\n\n"
	       "An OCI container runtime for code that nobody has read.\n\nCommands:\n");
	for (const struct verb *const *each = verbs; *each; each++)
		printf("  %-12s %s\n", (*each)->name, (*each)->summary);
	printf("\nGlobal options:\n");
	flags_print(global_flags);
	return 0;
}

static int print_version(void)
{
	const struct scmp_version *library = seccomp_version();

	printf("agentbox version " PACKAGE_VERSION "\nspec: " OCI_VERSION
	       "\nlibseccomp: %u.%u.%u\n",
	       library->major, library->minor, library->micro);
	return 0;
}

static int choose(const char *flag, const char *text, const struct name *choices, int otherwise)
{
	const struct name *choice = text ? name_find(choices, text) : nullptr;

	if (text && !choice)
		return fail(EINVAL, "--%s: invalid value \"%s\"", flag, text);
	return choice ? (int)choice->value : otherwise;
}

static int apply_globals(const struct globals *globals, struct invocation *call)
{
	enum {
		AUTO = 2
	};
	static const struct name formats[] = {
		{ "text", LOG_FORMAT_TEXT },
		{ "json", LOG_FORMAT_JSON },
		{ nullptr },
	};
	static const struct name managers[] = {
		{ "cgroupfs", CGROUP_MANAGER_FS },
		{ "systemd", CGROUP_MANAGER_SYSTEMD },
		{ "disabled", CGROUP_MANAGER_DISABLED },
		{ nullptr },
	};
	static const struct name whens[] = {
		{ "true", true }, { "false", false }, { "auto", AUTO }, { nullptr }
	};
	int choice;

	TRY(choice = choose("log-format", globals->log_format, formats, LOG_FORMAT_TEXT));
	TRY(log_open(globals->log, (enum log_format)choice, globals->debug));
	TRY(choice = choose("cgroup-manager", globals->cgroup_manager, managers,
	                    globals->systemd_cgroup ? CGROUP_MANAGER_SYSTEMD : CGROUP_MANAGER_FS));
	call->cgroup_manager = (enum cgroup_manager)choice;
	TRY(choice = choose("rootless", globals->rootless, whens, AUTO));
	call->rootless_cgroups = choice == AUTO ? is_rootless() : choice;
	call->templates = globals->templates;
	if (is_set(globals->root))
		call->root = globals->root;
	else if (user_runtime_directory())
		call->root = arena_printf(call->arena, "%s/agentbox", user_runtime_directory());
	else
		call->root = "/run/agentbox";
	return 0;
}

/* Engines choose among runtimes by their paths, so a link to this program names a policy. */
static int choose_policy(const struct globals *globals, struct invocation *call)
{
	const char *name = text_after(program_invocation_short_name, "agentbox-");

	call->always_vm = name && streq(name, "vm");
	call->policy = globals->policy;
	if (!name || call->always_vm)
		return 0;
	if (globals->policy)
		return fail(EINVAL, "--policy: the name agentbox-%s has already chosen one", name);
	call->policy = arena_printf(call->arena, PKGCONFDIR "/%s.json", name);
	return 0;
}

static int find_verb(const char *name, const struct verb **out)
{
	for (const struct verb *const *verb = verbs; *verb; verb++) {
		*out = *verb;
		if (streq((*verb)->name, name))
			return 0;
	}
	*out = nullptr;
	return fail(EINVAL, "unknown command \"%s\" (see --help)", name);
}

static int run_verb(const struct verb *verb, struct invocation *call, string_list words)
{
	void *flags = arena_alloc(call->arena, 1, verb->flags_size);
	const int parsed = flags_parse(call->arena, verb->flags, words,
	                               verb->max_operands == ANY_NUMBER, flags, &call->operands);

	if (parsed < 0)
		return fail_within(parsed, "%s", verb->name);
	if (parsed == FLAGS_WANT_HELP)
		return print_help(verb);
	if (call->operands.count < verb->min_operands || call->operands.count > verb->max_operands)
		return fail(EINVAL, "wrong number of arguments; usage: agentbox %s [OPTIONS] %s",
		            verb->name, verb->operands);
	call->flags = flags;
	log_debug("%s %s", verb->name, call->operands.count > 0 ? call->operands.items[0] : "");
	return verb->run(call);
}

static int dispatch(struct arena *arena, string_list argv, const struct verb **verb)
{
	struct invocation call = { .arena = arena };
	struct globals globals = {};
	string_list words;
	bool wants_help;
	int parsed, result;

	TRY(parsed = flags_parse(arena, global_flags, argv, true, &globals, &words));
	if (globals.version)
		return print_version();
	if (parsed == FLAGS_WANT_HELP || words.count == 0)
		return print_help(nullptr);
	wants_help = streq(words.items[0], "help") || streq(words.items[0], "h");
	if (wants_help && words.count == 1)
		return print_help(nullptr);
	result = find_verb(words.items[wants_help], verb);
	/* Sealing starts the program again, so nothing is done before it. */
	if (*verb && !wants_help && (*verb)->enters_container)
		result = seal_executable((char *const *)argv.items);
	TRY(apply_globals(&globals, &call));
	TRY(result);
	if (wants_help)
		return print_help(*verb);
	TRY(choose_policy(&globals, &call));
	if (!(*verb)->run)
		return fail(ENOTSUP, "%s is not supported", (*verb)->name);
	return run_verb(*verb, &call, words);
}

/* A closed one would be taken by the next file to be opened, and passed to the container. */
static int open_standard_streams(void)
{
	for (int fd = 0; fd < 3; fd++)
		if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDWR) != fd)
			return fail_errno("open /dev/null");
	return 0;
}

int main(int argc, char **argv)
{
	autoarena struct arena arena = {};
	const struct verb *verb = nullptr;
	int result = open_standard_streams();

	(void)signal(SIGCHLD, SIG_DFL); /* if the caller ignores it, no exit status would be kept */
	if (result == 0)
		result =
			dispatch(&arena, (string_list){ (const char **)argv, (size_t)argc }, &verb);
	if (result >= 0 && (fflush(stdout) != 0 || ferror(stdout)))
		result = fail_errno("write to standard output");
	if (result >= 0)
		return result;
	log_failure();
	return verb && verb->failure_status ? verb->failure_status : EXIT_FAILURE;
}
