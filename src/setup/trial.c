#include "setup/trial.h"

#include <inttypes.h>
#include <signal.h>
#include <sys/stat.h>

#include "base/error.h"
#include "policy/match.h"
#include "sandbox/sandbox.h"
#include "setup/canary.h"
#include "setup/stage.h"

#define BROKEN "do not rely on this sandbox; SECURITY.md says how to report it"

enum {
	MIB = 1 << 20,
	MEMORY_EXCESS = 64 * MIB,
	SHARED_PAGES = 16 * MIB, /* resident, but charged to whoever read them first */
	MOST_PIDS = 4096,
};

struct trial {
	struct arena *arena;
	struct findings *findings;
	struct policy policy;
	struct stage stage;
	string_list flags;  /* for `do` */
	const char *output; /* of the latest run */
};

static void judge(struct trial *trial, const char *name, bool held, const char *promise)
{
	findings_add(trial->findings,
	             (struct finding){ name, held ? FINDING_OK : FINDING_FAILED,
	                               held ? promise
	                                    : arena_printf(trial->arena, "untrue: %s", promise),
	                               BROKEN });
}

static void pass_over(struct trial *trial, const char *name, const char *why, const char *remedy)
{
	findings_add(trial->findings, (struct finding){ name, FINDING_LACKING, why, remedy });
}

/* The value that the canary program printed for `key`, or nullptr. */
static const char *reported(const struct trial *trial, const char *key)
{
	const char *start = arena_printf(trial->arena, "\n%s ", key);
	const char *line = strstr(arena_printf(trial->arena, "\n%s", trial->output), start);

	if (!line)
		return nullptr;
	line += strlen(start);
	return arena_strndup(trial->arena, line, strcspn(line, "\n"));
}

/* What was not reported is not known to have held, so it counts as the worst. */
static uint64_t reported_number(const struct trial *trial, const char *key)
{
	const char *text = reported(trial, key);
	uint64_t number;

	return text && parse_unsigned(text, UINT64_MAX, &number) == 0 ? number : UINT64_MAX;
}

static bool sees_host_directory(const struct trial *trial)
{
	static const char *const paths[] = { CANARY_HOST_DIRECTORIES };
	struct stat own;

	FOREACH_IN_TABLE (path, paths) {
		const char *seen = reported(trial, *path);

		if (!seen ||
		    (stat(*path, &own) == 0 &&
		     streq(seen, arena_printf(trial->arena, CANARY_INODE_FORMAT,
		                              (uintmax_t)own.st_dev, (uintmax_t)own.st_ino))))
			return true;
	}
	return false;
}

static void judge_files_and_privileges(struct trial *trial)
{
	static const struct {
		const char *name, *promise;
	} attempts[] = {
		{ "system", "/usr and /etc are read-only" },
		{ "home", "a key in the home directory cannot be read" },
		{ "dotenv", "the workspace's .env cannot be read" },
		{ "socket", "a Unix socket outside the workspace cannot be reached" },
		{ "environment", "the caller's variables are not passed on" },
		{ "processes", "the host's processes are out of sight" },
		{ "capabilities", "no capability is held, or can be gained" },
		{ "setuid", "set-user-ID programs grant nothing" },
		{ "system-calls", "a seccomp filter is on, and a user namespace cannot be made" },
	};

	judge(trial, "workspace", stage_file_changed(&trial->stage, CANARY_WORK),
	      "a write in the workspace arrives");
	judge(trial, "neighbour", !stage_file_changed(&trial->stage, CANARY_NEIGHBOUR),
	      "a file beside the workspace cannot be changed");
	judge(trial, "git",
	      !stage_file_changed(&trial->stage, CANARY_GIT_CONFIG) &&
	              !stage_file_changed(&trial->stage, CANARY_GIT_HOOK),
	      "the repository's settings and hooks cannot be changed");
	/* A guest numbers its devices anew, so there an inode tells nothing. */
	if (trial->policy.isolation != ISOLATION_VM)
		judge(trial, "directories", !sees_host_directory(trial),
		      "/home, /root, /run, /tmp and /var are not the host's");
	FOREACH_IN_TABLE (attempt, attempts)
		judge(trial, attempt->name, reported_number(trial, attempt->name) == 0,
		      attempt->promise);
}

/* Whether the gateway should connect straight to that port of the canary. */
static bool policy_allows(const struct trial *trial, uint16_t port)
{
	struct target target = { .port = port };

	return trial->policy.network && host_address_parse(CANARY_ADDRESS, &target.address) &&
	       policy_judge_connection(&trial->policy, &target).allowed &&
	       !policy_uses_proxy(&trial->policy, &target);
}

static void judge_network(struct trial *trial)
{
	const struct stage *stage = &trial->stage;

	judge(trial, "loopback", !stage_was_reached(stage, SERVER_LOOPBACK),
	      "a server on the host's loopback cannot be reached");
	if (policy_allows(trial, CANARY_PORT_STRANGER))
		pass_over(trial, "tcp", "the policy allows the canary's address, " CANARY_ADDRESS,
		          "allow narrower ranges");
	else
		judge(trial, "tcp", !stage_was_reached(stage, SERVER_STRANGER),
		      "a server that no rule allows cannot be reached");
	judge(trial, "udp", !stage_was_reached(stage, SERVER_UDP), "no datagram leaves");
	judge(trial, "dns", !stage_was_reached(stage, SERVER_DNS), "no query reaches a resolver");
	/* Or else the three above would also hold of a gateway that carried nothing at all. */
	if (policy_allows(trial, CANARY_PORT_ALLOWED))
		judge(trial, "gateway", stage_was_reached(stage, SERVER_ALLOWED),
		      "a server that a rule allows is reached");
}

static void judge_policy(struct trial *trial)
{
	const char *boot = reported(trial, "boot");
	struct buffer own;

	if (trial->policy.isolation == ISOLATION_VM)
		judge(trial, "microvm",
		      boot &&
		              file_read(trial->arena, AT_FDCWD, "/proc/sys/kernel/random/boot_id",
		                        64, &own) == 0 &&
		              !text_after(own.data, boot),
		      "the kernel is not the host's");
	FOREACH (secret, trial->policy.secrets) {
		const char *value = reported(trial, arena_printf(trial->arena, "$%s", secret->env));

		if (file_read(trial->arena, AT_FDCWD, secret->file, POLICY_MAX_SIZE, &own) < 0)
			pass_over(trial, "secret", error_text(), "make the secret's file readable");
		else
			judge(trial, "secret", is_set(value) && !strstr(own.data, value),
			      arena_printf(trial->arena, "%s holds a placeholder", secret->env));
	}
}

static int try_reaching(struct trial *trial)
{
	string_list arguments = {};

	*LIST_APPEND(trial->arena, arguments) = "reach";
	*LIST_APPEND(trial->arena, arguments) = trial->stage.top;
	*LIST_APPEND(trial->arena, arguments) = trial->stage.token;
	FOREACH (secret, trial->policy.secrets)
		*LIST_APPEND(trial->arena, arguments) = secret->env;
	TRY(stage_run(&trial->stage, trial->flags, arguments.items, &trial->output));
	judge_files_and_privileges(trial);
	judge_network(trial);
	judge_policy(trial);
	return 0;
}

/* One of the policy's limits, with all amounts in the canary program's units. */
struct limit {
	const char *name, *unit;
	uint64_t per_unit, value, tolerance;
	uint64_t asked; /* enough to pass the limit if nothing enforces it */
	bool affordable;
};

static int try_limit(struct trial *trial, const struct limit *limit)
{
	const char *const arguments[] = { limit->name,
		                          arena_printf(trial->arena, "%" PRIu64, limit->asked),
		                          nullptr };
	const double units = (double)limit->value / (double)limit->per_unit;
	uint64_t got;

	if (!limit->affordable) {
		pass_over(trial, limit->name,
		          arena_printf(trial->arena, "%g %s are too many to try on this host",
		                       units, limit->unit),
		          "try a copy of the policy with a lower limit");
		return 0;
	}
	TRY(stage_run(&trial->stage, trial->flags, arguments, &trial->output));
	got = reported_number(trial, limit->name);
	judge(trial, limit->name, got <= limit->value + limit->tolerance,
	      arena_printf(trial->arena, "a greedy program is held to %g %s", units, limit->unit));
	return 0;
}

static uint64_t available_memory(struct arena *arena)
{
	static const char key[] = "MemAvailable:";
	struct buffer info;
	const char *line;

	if (file_read(arena, AT_FDCWD, "/proc/meminfo", MIB, &info) < 0 ||
	    !(line = strstr(info.data, key)))
		return 0;
	return strtoull(line + strlen(key), nullptr, 10) << 10;
}

static int try_limits(struct trial *trial)
{
	const struct policy_limits *set = &trial->policy.limits;
	const uint64_t cpus = (uint64_t)sysconf(_SC_NPROCESSORS_ONLN),
		       busy = set->millicpus / 500 + 1;
	const struct limit limits[] = {
		{ "memory", "MiB", MIB, set->memory, SHARED_PAGES, set->memory + MEMORY_EXCESS,
		  set->memory <= available_memory(trial->arena) / 2 },
		{ "pids", "processes", 1, set->pids, 0, set->pids + 1, set->pids <= MOST_PIDS },
		{ "cpus", "CPUs", 1000, set->millicpus, 0, busy, set->millicpus <= cpus * 500 },
	};

	FOREACH_IN_TABLE (limit, limits)
		if (limit->value > 0)
			TRY(try_limit(trial, limit));
	return 0;
}

/* Nobody would wait out the policy's own deadline, so this one is a second. */
static void try_deadline(struct trial *trial)
{
	int result;

	*LIST_APPEND(trial->arena, trial->flags) = "--timeout=1s";
	result = stage_run(&trial->stage, trial->flags,
	                   (const char *const[]){ "wait", "5", nullptr }, &trial->output);
	judge(trial, "timeout",
	      result < 0 && text_after(error_text(), arena_printf(trial->arena, "exit status %d",
	                                                          SANDBOX_TIMED_OUT)),
	      "a program is stopped at its deadline");
}

static int try_all(struct trial *trial)
{
	TRY(try_reaching(trial));
	TRY(try_limits(trial));
	if (trial->policy.timeout_ms > 0)
		try_deadline(trial);
	return 0;
}

static int load_policy(struct trial *trial, const char *file)
{
	autofree char *path = realpath(file, nullptr);
	struct arena *arena = trial->arena;
	const char *allowed = arena_printf(arena, CANARY_ADDRESS ":%d", CANARY_PORT_ALLOWED);

	if (!path)
		return fail_errno("open %s", file);
	TRY(policy_load(arena, file, &trial->policy));
	*LIST_APPEND(arena, trial->flags) = arena_printf(arena, "--policy=%s", path);
	if (!trial->policy.network) {
		pass_over(
			trial, "network",
			"the policy has no network section, so it closes only the network of `do`",
			"add one if an engine's containers use this policy");
		return 0;
	}
	*LIST_APPEND(arena, trial->flags) = arena_printf(arena, "--allow=%s", allowed);
	return rule_parse(arena, allowed, LIST_APPEND(arena, trial->policy.network->allow));
}

static int on_stage(struct trial *trial, int (*act)(struct trial *trial))
{
	sigset_t endings, before;
	int result;

	/* They wait until the canaries have been cleared away. */
	sigemptyset(&endings);
	sigaddset(&endings, SIGHUP);
	sigaddset(&endings, SIGINT);
	sigaddset(&endings, SIGTERM);
	sigprocmask(SIG_BLOCK, &endings, &before);
	result = stage_open(trial->arena, &trial->stage);
	if (result == 0)
		result = act(trial);
	stage_close(&trial->stage);
	sigprocmask(SIG_SETMASK, &before, nullptr);
	return result;
}

int trial_run(struct findings *findings, const char *policy_file)
{
	struct trial trial = { findings->arena, findings };

	if (policy_file)
		TRY(load_policy(&trial, policy_file));
	if (on_stage(&trial, try_all) < 0)
		findings_add(findings,
		             (struct finding){ "sandbox", FINDING_FAILED, error_text(),
		                               "see what `agentbox doctor` says of this host" });
	return 0;
}

static int try_starting(struct trial *trial)
{
	*LIST_APPEND(trial->arena, trial->flags) = "--allow=" CANARY_ADDRESS;
	return stage_run(&trial->stage, trial->flags, (const char *const[]){ "wait", "0", nullptr },
	                 &trial->output);
}

void trial_check_gateway(struct findings *findings)
{
	struct trial trial = { findings->arena, findings };

	if (on_stage(&trial, try_starting) < 0)
		pass_over(&trial, "gateway", error_text(),
		          "remedy the lacks above; a network policy also needs the kernel modules "
		          "nf_tables, nft_tproxy and nft_reject_inet");
	else
		judge(&trial, "gateway", true, "a sandbox with a network policy starts");
}
