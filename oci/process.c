#include "oci/process.h"

#include <ctype.h>
#include <linux/ioprio.h>
#include <linux/sched.h>
#include <sched.h>
#include <sys/capability.h>
#include <sys/resource.h>

#include "base/error.h"
#include "base/log.h"

const struct name oci_rlimit_names[] = {
	NAMED(RLIMIT_AS),      NAMED(RLIMIT_CORE),   NAMED(RLIMIT_CPU),
	NAMED(RLIMIT_DATA),    NAMED(RLIMIT_FSIZE),  NAMED(RLIMIT_LOCKS),
	NAMED(RLIMIT_MEMLOCK), NAMED(RLIMIT_NICE),   NAMED(RLIMIT_MSGQUEUE),
	NAMED(RLIMIT_NOFILE),  NAMED(RLIMIT_NPROC),  NAMED(RLIMIT_RSS),
	NAMED(RLIMIT_RTPRIO),  NAMED(RLIMIT_RTTIME), NAMED(RLIMIT_SIGPENDING),
	NAMED(RLIMIT_STACK),   { nullptr },
};

static const struct name policies[] = {
	NAMED(SCHED_OTHER), NAMED(SCHED_FIFO), NAMED(SCHED_RR),       NAMED(SCHED_BATCH),
	NAMED(SCHED_ISO),   NAMED(SCHED_IDLE), NAMED(SCHED_DEADLINE), { nullptr },
};

static const struct name scheduler_flags[] = {
	NAMED(SCHED_FLAG_RESET_ON_FORK),  NAMED(SCHED_FLAG_RECLAIM),
	NAMED(SCHED_FLAG_DL_OVERRUN),     NAMED(SCHED_FLAG_KEEP_POLICY),
	NAMED(SCHED_FLAG_KEEP_PARAMS),    NAMED(SCHED_FLAG_UTIL_CLAMP_MIN),
	NAMED(SCHED_FLAG_UTIL_CLAMP_MAX), { nullptr },
};

static const struct name io_classes[] = {
	NAMED(IOPRIO_CLASS_RT),
	NAMED(IOPRIO_CLASS_BE),
	NAMED(IOPRIO_CLASS_IDLE),
	{ nullptr },
};

uint64_t oci_capability_bit(const char *name)
{
	cap_value_t number;

	/* libcap would also take a number, or a name with more text after it. */
	if (text_after(name, "CAP_") && !name[strspn(name, "ABCDEFGHIJKLMNOPQRSTUVWXYZ_")] &&
	    cap_from_name(name, &number) == 0 && number < 64)
		return UINT64_C(1) << number;
	log_warning("ignoring the unknown capability \"%s\"", name);
	return 0;
}

const char *oci_capability_name(struct arena *arena, int number)
{
	char *lower = allocated(cap_to_name(number));
	char *name = arena_strndup(arena, lower, strlen(lower));

	cap_free(lower);
	for (char *letter = name; *letter; letter++)
		*letter = (char)toupper((unsigned char)*letter);
	return name;
}

/* Replaces the tree that was decoded into `value` with its bits. */
static int finish_capability_set(struct arena *arena, void *value, const struct json *source)
{
	string_list names = {};
	uint64_t bits = 0;

	TRY(schema_decode(arena, &schema_strings, source, &names));
	FOREACH (name, names)
		bits |= oci_capability_bit(*name);
	memcpy(value, &bits, sizeof(bits));
	return 0;
}

static void encode_capability_set(struct json_writer *out, const char *key, const void *value)
{
	autoarena struct arena arena = {};

	json_open_array(out, key);
	for (int number = 0; number < 64; number++)
		if (*(const uint64_t *)value >> number & 1)
			json_put_string(out, nullptr, oci_capability_name(&arena, number));
	json_close(out);
}

static const struct schema capability_set = { SCHEMA_TREE, .finish = finish_capability_set,
	                                      .encode = encode_capability_set };
static const struct field capabilities_fields[] = {
	OPTIONAL_AS("bounding", struct oci_capabilities, bounding, &capability_set),
	OPTIONAL_AS("effective", struct oci_capabilities, effective, &capability_set),
	OPTIONAL_AS("permitted", struct oci_capabilities, permitted, &capability_set),
	OPTIONAL_AS("inheritable", struct oci_capabilities, inheritable, &capability_set),
	OPTIONAL_AS("ambient", struct oci_capabilities, ambient, &capability_set),
	{ nullptr },
};
static const struct schema capabilities =
	OBJECT_OF(struct oci_capabilities, capabilities_fields, nullptr);

static const struct field user_fields[] = {
	OPTIONAL("uid", struct oci_user, uid),
	OPTIONAL("gid", struct oci_user, gid),
	OPTIONAL("umask", struct oci_user, umask),
	OPTIONAL_AS("additionalGids", struct oci_user, additional_gids, LIST_OF(&schema_u32)),
	{ nullptr },
};
static const struct schema user = OBJECT_OF(struct oci_user, user_fields, nullptr);

static const struct field rlimit_fields[] = {
	REQUIRED_AS("type", struct oci_rlimit, resource, NAME_IN(oci_rlimit_names)),
	REQUIRED("soft", struct oci_rlimit, soft),
	REQUIRED("hard", struct oci_rlimit, hard),
	{ nullptr },
};
static const struct schema rlimit = OBJECT_OF(struct oci_rlimit, rlimit_fields, nullptr);

static const struct field scheduler_fields[] = {
	REQUIRED_AS("policy", struct oci_scheduler, policy, NAME_IN(policies)),
	OPTIONAL_AS("flags", struct oci_scheduler, flags, NAMES_IN(scheduler_flags)),
	OPTIONAL("nice", struct oci_scheduler, nice),
	OPTIONAL("priority", struct oci_scheduler, priority),
	OPTIONAL("runtime", struct oci_scheduler, runtime),
	OPTIONAL("deadline", struct oci_scheduler, deadline),
	OPTIONAL("period", struct oci_scheduler, period),
	{ nullptr },
};
static const struct schema scheduler = OBJECT_OF(struct oci_scheduler, scheduler_fields, nullptr);

static const struct field io_priority_fields[] = {
	REQUIRED_AS("class", struct oci_io_priority, class, NAME_IN(io_classes)),
	OPTIONAL("priority", struct oci_io_priority, priority),
	{ nullptr },
};
static const struct schema io_priority =
	OBJECT_OF(struct oci_io_priority, io_priority_fields, nullptr);

static const struct field console_size_fields[] = {
	OPTIONAL("height", struct oci_console_size, height),
	OPTIONAL("width", struct oci_console_size, width),
	{ nullptr },
};
static const struct schema console_size =
	OBJECT_OF(struct oci_console_size, console_size_fields, nullptr);

static const struct field affinity_fields[] = {
	OPTIONAL("initial", struct oci_cpu_affinity, initial),
	OPTIONAL("final", struct oci_cpu_affinity, final),
	{ nullptr },
};
static const struct schema affinity = OBJECT_OF(struct oci_cpu_affinity, affinity_fields, nullptr);

static int check_user(const struct oci_user *who)
{
	/* To setresuid and setresgid, -1 means "stay as you are", which is root. */
	if (who->uid == UINT32_MAX || who->gid == UINT32_MAX)
		return fail(EINVAL, "user: %u is not a valid uid or gid", UINT32_MAX);
	FOREACH (gid, who->additional_gids)
		if (*gid == UINT32_MAX)
			return fail(EINVAL, "user.additionalGids: %u is not a valid gid", *gid);
	if (who->umask.value > 0777)
		return fail(EINVAL, "user.umask: must be at most 511, which is octal 777");
	return 0;
}

static int check_rlimits(const struct oci_process *process)
{
	uint32_t seen = 0;

	FOREACH (limit, process->rlimits) {
		const char *name = name_of(oci_rlimit_names, limit->resource);

		if (seen & 1U << limit->resource)
			return fail(EINVAL, "rlimits: %s appears twice", name);
		if (limit->soft > limit->hard)
			return fail(EINVAL, "rlimits: the soft %s is above the hard one", name);
		seen |= 1U << limit->resource;
	}
	return 0;
}

static int check_scheduling(const struct oci_process *process)
{
	const char *const lists[] = { process->exec_cpu_affinity.initial,
		                      process->exec_cpu_affinity.final };
	const struct oci_scheduler *wanted = process->scheduler;

	if (wanted && (wanted->nice < -20 || wanted->nice > 19))
		return fail(EINVAL, "scheduler.nice: must be from -20 to 19");
	if (wanted && wanted->priority && wanted->policy != SCHED_FIFO &&
	    wanted->policy != SCHED_RR)
		return fail(EINVAL, "scheduler.priority: needs SCHED_FIFO or SCHED_RR");
	if (wanted && (wanted->runtime || wanted->deadline || wanted->period) &&
	    wanted->policy != SCHED_DEADLINE)
		return fail(EINVAL, "scheduler: runtime, deadline and period need SCHED_DEADLINE");
	if (process->io_priority && (uint32_t)process->io_priority->priority > 7)
		return fail(EINVAL, "ioPriority.priority: must be from 0 to 7");
	FOREACH_IN_TABLE (list, lists) {
		cpu_set_t cpus = {};

		if (*list && parse_bit_list(*list, cpus.__bits, CPU_SETSIZE) < 0)
			return fail_within(-EINVAL, "execCPUAffinity");
	}
	return 0;
}

int oci_process_check(const struct oci_process *process)
{
	if (process->args.count == 0 || !*process->args.items[0])
		return fail(EINVAL, "args: must name a program");
	if (process->cwd[0] != '/')
		return fail(EINVAL, "cwd: \"%s\" is not an absolute path", process->cwd);
	/* The entry is not shown: it may be a secret. */
	FOREACH (entry, process->env)
		if (**entry == '=' || !strchr(*entry, '='))
			return fail(EINVAL, "env[%td]: is not of the form NAME=VALUE",
			            entry - process->env.items);
	if (process->oom_score_adj.value < -1000 || process->oom_score_adj.value > 1000)
		return fail(EINVAL, "oomScoreAdj: must be from -1000 to 1000");
	TRY(check_user(&process->user));
	TRY(check_rlimits(process));
	return check_scheduling(process);
}

static int finish_process(struct arena *, void *value, const struct json *)
{
	return oci_process_check(value);
}

#define PROCESS struct oci_process
static const struct field process_fields[] = {
	REQUIRED("args", PROCESS, args),
	REQUIRED("cwd", PROCESS, cwd),
	OPTIONAL("env", PROCESS, env),
	OPTIONAL("terminal", PROCESS, terminal),
	OPTIONAL_AS("consoleSize", PROCESS, console_size, &console_size),
	OPTIONAL_AS("user", PROCESS, user, &user),
	OPTIONAL_AS("capabilities", PROCESS, capabilities, &capabilities),
	OPTIONAL("noNewPrivileges", PROCESS, no_new_privileges),
	OPTIONAL_AS("rlimits", PROCESS, rlimits, LIST_OF(&rlimit)),
	OPTIONAL("apparmorProfile", PROCESS, apparmor_profile),
	OPTIONAL("selinuxLabel", PROCESS, selinux_label),
	OPTIONAL("oomScoreAdj", PROCESS, oom_score_adj),
	OPTIONAL_AS("scheduler", PROCESS, scheduler, POINTER_TO(&scheduler)),
	OPTIONAL_AS("ioPriority", PROCESS, io_priority, POINTER_TO(&io_priority)),
	OPTIONAL_AS("execCPUAffinity", PROCESS, exec_cpu_affinity, &affinity),
	{ nullptr },
};
const struct schema oci_process_schema = OBJECT_OF(PROCESS, process_fields, finish_process);
