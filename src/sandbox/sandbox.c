/* One run of a sandbox: prepare its files, run its container, and see to what it has left. */
#include "sandbox/sandbox.h"

#include <inttypes.h>
#include <malloc.h>
#include <sys/random.h>

#include "base/beneath.h"
#include "base/error.h"
#include "base/log.h"
#include "container/user_namespaces.h"
#include "policy/enforce.h"
#include "sandbox/config.h"
#include "sandbox/covers.h"
#include "sandbox/discard.h"
#include "sandbox/files.h"
#include "sandbox/guard.h"
#include "sandbox/keeper.h"
#include "sandbox/layout.h"
#include "sandbox/rules.h"
#include "sandbox/session.h"
#include "sandbox/settings.h"
#include "sandbox/tools.h"

#define USUAL_PATH "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

enum {
	KEPT_HEAP_SIZE = 16 << 20,
	BRIEF_MS = 10 /* a command that ends sooner gets no keeper or guard */
};

struct sandbox {
	struct arena arena;
	const struct sandbox_options *options;
	const char *state_root, *id;
	const char *scratch; /* this run's directory, if it needs one */
	struct project project;
	struct rules rules;
	struct view view;
	struct settings settings;
	struct discard discard;
	struct git git;
	struct survey survey;
	struct guard guard;
	const char *root;
	pid_t keeper;
};

static void sandbox_close(struct sandbox *sandbox)
{
	if (sandbox->scratch && files_remove(AT_FDCWD, sandbox->scratch) < 0)
		log_warning("%s", error_text());
	git_close(&sandbox->git);
	discard_close(&sandbox->discard);
	rules_close(&sandbox->rules);
	project_close(&sandbox->project);
	arena_free(&sandbox->arena);
}

static bool is_vm(const struct sandbox *sandbox)
{
	return sandbox->rules.policy.isolation == ISOLATION_VM;
}

static int name_run(struct sandbox *sandbox)
{
	const struct policy *policy = &sandbox->rules.policy;
	struct arena *arena = &sandbox->arena;
	uint64_t number;

	if (getrandom(&number, sizeof(number), GRND_INSECURE) < 0)
		return fail_errno("name the sandbox");
	sandbox->id = arena_printf(arena, "do-%012" PRIx64, number >> 16);
	if (!sandbox->state_root)
		sandbox->state_root = path_join(arena, sandbox->project.state, "containers");
	if (!is_vm(sandbox) && !policy->network && policy->timeout_ms == 0)
		return 0;
	sandbox->scratch = path_join(arena, sandbox->project.directory, sandbox->id);
	return dir_make_all(sandbox->scratch, 0700);
}

/* In the workspace, they would otherwise be the sandbox's to loosen for its next run. */
static int protect_policy(struct sandbox *sandbox)
{
	const struct sandbox_options *options = sandbox->options;
	const struct policy *policy = &sandbox->rules.policy;

	if (!options->policy)
		return 0;
	if (policy->network)
		FOREACH (path, policy->network->extra_cas)
			TRY(covers_protect(&sandbox->view, options, *path));
	if (policy->seccomp && *policy->seccomp == '/')
		TRY(covers_protect(&sandbox->view, options, policy->seccomp));
	return covers_protect(&sandbox->view, options, options->policy);
}

static int add_tools(struct sandbox *sandbox, const char *command)
{
	const char *search = getenv("PATH");

	search =
		sandbox->options->rootfs
			? USUAL_PATH
			: tools_show(&sandbox->view, is_set(search) ? search : USUAL_PATH, command);
	*LIST_APPEND(&sandbox->arena, sandbox->settings.env) =
		arena_printf(&sandbox->arena, "PATH=%s", search);
	TRY(settings_carry(&sandbox->view, &sandbox->settings));
	return settings_add_env(&sandbox->arena, sandbox->options->env, &sandbox->settings);
}

static const char *obstacle_to_covers(const struct sandbox *sandbox)
{
	if (is_vm(sandbox))
		return "a running microVM can get no new cover";
	return sandbox->options->nested ? "a new cover would not reach nested sandboxes" : nullptr;
}

static int add_workspace(struct sandbox *sandbox)
{
	const struct sandbox_options *options = sandbox->options;
	const struct project *project = &sandbox->project;
	struct git *git = &sandbox->git;

	if (options->discard) {
		TRY(discard_open(&sandbox->discard, project, true));
		TRY(discard_mount(&sandbox->discard, &sandbox->view));
	}
	git->holds_back = options->discard;
	git->is_exposed =
		project->git_dir && project_names(project, options->write, project->git_dir);
	TRY(git_open(git, &sandbox->view,
	             options->discard ? sandbox->discard.directory : project->directory));
	sandbox->survey = (struct survey){ project, covers_patterns(project, options),
		                           sandbox->view.watched };
	TRY(survey_begin(&sandbox->survey));
	TRY(protect_policy(sandbox));
	TRY(covers_add(&sandbox->view, options, &sandbox->survey, &git->hidden));
	sandbox->guard =
		(struct guard){ options, &sandbox->survey, git, obstacle_to_covers(sandbox) };
	guard_prepare(&sandbox->guard, &sandbox->view);
	return git_sync(git, GIT_AT_START);
}

static int prepare(struct sandbox *sandbox, const char *command)
{
	const struct sandbox_options *options = sandbox->options;
	struct project *project = &sandbox->project;
	struct arena *arena = &sandbox->arena;
	autoclose int lock = -1;

	/* That takes CAP_SETFCAP, with which the command could leave privileged programs. */
	if (options->nested && geteuid() == 0)
		return fail(ENOTSUP, "--nested needs an ordinary user: without capabilities, root "
		                     "cannot map itself into a user namespace");
	TRY(project_find(arena, project));
	TRY(layout_check(project, options));
	TRY(rules_build(project, options, &sandbox->rules));
	TRY(project_open(project));
	TRY(lock = project_lock(project));
	TRY(name_run(sandbox));
	sandbox->view.project = project;
	TRY(layout_build(&sandbox->view, options, &sandbox->rules.policy, sandbox->scratch));
	TRY(add_tools(sandbox, command));
	TRY(add_workspace(sandbox));
	if (sandbox->scratch)
		rules_complete(arena, &sandbox->rules, &sandbox->settings,
		               path_join(arena, sandbox->scratch, "audit.jsonl"));
	return view_finish(&sandbox->view, &sandbox->root);
}

static enum cgroup_manager choose_cgroup_manager(const struct policy_limits *limits)
{
	if (limits->memory == 0 && limits->millicpus == 0 && limits->pids == 0)
		return CGROUP_MANAGER_DISABLED;
	return geteuid() != 0 || access("/run/systemd/system", F_OK) == 0 ? CGROUP_MANAGER_SYSTEMD
	                                                                  : CGROUP_MANAGER_FS;
}

static int plan(struct sandbox *sandbox, string_list command, struct session *session,
                struct container *container, struct create_options *options)
{
	struct arena *arena = &sandbox->arena;
	struct sandbox_config config = {
		.view = &sandbox->view,
		.root = sandbox->root,
		.nested = sandbox->options->nested,
		.terminal = is_vm(sandbox) && isatty(STDIN_FILENO) && isatty(STDOUT_FILENO),
		.has_gateway = sandbox->rules.policy.network,
		.env = sandbox->settings.env,
	};

	*options = (struct create_options){
		.process = { .stdio = { -1, -1, -1 }, .dies_with_caller = true },
		.bundle = sandbox->project.directory,
		.cgroup_manager = choose_cgroup_manager(&sandbox->rules.policy.limits),
		.caller_starts = true,
		.no_new_keyring = true, /* both profiles refuse keyrings */
	};
	if (!is_vm(sandbox))
		TRY(terminal_prepare(&session->terminal, &options->process));
	*LIST_APPEND(arena, config.args) = VIEW_INIT;
	*LIST_APPEND(arena, config.args) = session->terminal.streams;
	FOREACH (word, command)
		*LIST_APPEND(arena, config.args) = *word;
	TRY(sandbox_config_plan(&config, container, sandbox->state_root, sandbox->id, options));
	return session_prepare(session, container->config->process, &options->process);
}

static int explain(const struct sandbox *sandbox, int failure, const struct create_options *options)
{
	const struct saved_error cause = error_save();
	const struct obstacle *obstacle = geteuid() != 0 ? user_namespace_obstacle() : nullptr;

	if (obstacle)
		return fail(EPERM, "cannot use a user namespace: %s; to allow it: %s",
		            obstacle->cause, obstacle->remedy);
	error_restore(&cause);
	if (sandbox->options->discard && strstr(error_text(), "overlay"))
		return fail_within(failure, "--discard needs a workspace with no mounts in it, and "
		                            "its state on a local disk");
	if (options->cgroup_manager == CGROUP_MANAGER_SYSTEMD && geteuid() != 0)
		return fail_within(failure,
		                   "--memory, --cpus and --pids need cgroup v2 and a systemd "
		                   "user session that has their controllers");
	return failure;
}

/* In the keeper, when agentbox has been killed. */
static void tidy_up(void *context)
{
	struct sandbox *sandbox = context;
	autoclose int lock = project_lock(&sandbox->project);

	if (lock >= 0)
		(void)!git_sync(&sandbox->git, GIT_MEANWHILE);
	(void)!container_delete(sandbox->state_root, sandbox->id, true);
	if (lock >= 0)
		(void)!git_sync(&sandbox->git, GIT_AT_END);
	if (sandbox->scratch)
		(void)!files_remove(AT_FDCWD, sandbox->scratch);
}

static int attend(struct sandbox *sandbox, struct session *session, struct container *container,
                  const struct process_handle *init)
{
	int status;

	TRY(relay_begin(&session->relay, init->terminal));
	TRY(enforce_start(container));
	/* Through its terminal, a command can stop agentbox before its time is up. */
	if (session->terminal.control >= 0)
		TRY(guard_start(&sandbox->guard, container->proc, init->pid));
	status = session_wait(session, init->pid, BRIEF_MS);
	if (status != SESSION_RUNNING)
		return status;
	TRY(guard_start(&sandbox->guard, container->proc, init->pid));
	if (!sandbox->options->discard)
		TRY(survey_remember(&sandbox->survey));
	TRY(sandbox->keeper = keeper_start(&sandbox->git, tidy_up, sandbox));
	return session_wait(session, init->pid, -1);
}

static int run_container(struct sandbox *sandbox, string_list command)
{
	autocontainer struct container container = CONTAINER_INIT;
	autosession struct session session;
	struct create_options options;
	struct process_handle init;
	struct saved_error cause;
	int status;

	session_init(&session);
	TRY(plan(sandbox, command, &session, &container, &options));
	status = enforce_create(&container, &sandbox->rules.policy, &options, &init);
	if (status < 0)
		return explain(sandbox, status, &options);
	status = guard_stop(&sandbox->guard, attend(sandbox, &session, &container, &init));
	cause = error_save();
	session_close(&session);
	if (container_destroy(&container) < 0)
		log_failure();
	error_restore(&cause);
	return status;
}

static int report_discarded(struct sandbox *sandbox)
{
	change_list changes = {};

	TRY(discard_list(&sandbox->discard, &changes));
	if (changes.count == 0 && git_held(&sandbox->git).count == 0)
		return discard_drop(&sandbox->discard);
	log_warning(
		"the workspace is untouched: see the changes with `agentbox do --diff`, and then "
		"--apply or --drop them");
	return 0;
}

static int conclude(struct sandbox *sandbox)
{
	const bool discards = sandbox->options->discard;
	struct survey *survey = &sandbox->survey;
	autoclose int lock = project_lock(&sandbox->project);

	if (sandbox->keeper > 0)
		keeper_stop(sandbox->keeper);
	TRY(lock);
	if ((discards ? survey_update(survey) : survey_report(survey)) < 0)
		log_failure();
	else if (sandbox->keeper > 0 && !discards)
		survey_forget(survey);
	guard_report(&sandbox->guard);
	if (discards)
		return report_discarded(sandbox);
	return git_sync(&sandbox->git, GIT_AT_END);
}

int sandbox_run(const char *state_root, const struct sandbox_options *options, string_list command)
{
	[[gnu::cleanup(sandbox_close)]] struct sandbox sandbox = {
		.options = options,
		.state_root = state_root,
		.project = PROJECT_INIT,
		.discard = DISCARD_INIT,
		.git = GIT_INIT,
	};
	struct saved_error cause;
	int status;

	/* Or the heap would be given back piece by piece, just before the exit. */
	mallopt(M_TRIM_THRESHOLD, KEPT_HEAP_SIZE);
	TRY(prepare(&sandbox, command.items[0]));
	status = run_container(&sandbox, command);
	cause = error_save();
	if (rules_report(&sandbox.arena, &sandbox.rules, sandbox.id))
		status = SANDBOX_TIMED_OUT;
	TRY(conclude(&sandbox));
	error_restore(&cause);
	return status;
}
