/* The spec's `process` object, which is also the file that `exec --process` takes. */
#pragma once

#include "oci/schema.h"

struct oci_user {
	uint32_t uid, gid;
	struct maybe_unsigned umask;
	LIST(uint32_t) additional_gids;
};

/* Bit n is capability n. A set that the config leaves out is empty. */
struct oci_capabilities {
	uint64_t bounding, effective, permitted, inheritable, ambient;
};

struct oci_rlimit {
	int64_t resource;
	uint64_t soft, hard;
};

struct oci_scheduler {
	int64_t policy, flags;
	int32_t nice, priority;
	uint64_t runtime, deadline, period;
};

struct oci_io_priority {
	int64_t class;
	int32_t priority;
};

struct oci_process {
	string_list args, env;
	const char *cwd;
	bool terminal;
	struct oci_console_size {
		uint16_t height, width;
	} console_size;
	struct oci_user user;
	struct oci_capabilities capabilities;
	bool no_new_privileges;
	LIST(struct oci_rlimit) rlimits;
	const char *apparmor_profile, *selinux_label;
	struct maybe_signed oom_score_adj;
	const struct oci_scheduler *scheduler;
	const struct oci_io_priority *io_priority;
	struct oci_cpu_affinity {
		const char *initial, *final;
	} exec_cpu_affinity;
};

extern const struct schema oci_process_schema;
extern const struct name oci_rlimit_names[];

/* The checks that parsing makes, for a process that flags have changed since. */
[[nodiscard]] int oci_process_check(const struct oci_process *process);

/* The bit for a name such as "CAP_KILL". An unknown name grants nothing: it warns and gives 0. */
uint64_t oci_capability_bit(const char *name);

/* The spec's spelling of capability `number`. */
const char *oci_capability_name(struct arena *arena, int number);
