/*
 * The container library: the lifecycle of the OCI runtime spec, as functions. The command line is
 * one caller. All that outlasts a call is in the container's directory under the state root.
 */
#pragma once

#include "cgroup/cgroup.h"
#include "oci/config.h"
#include "oci/state.h"
#include "seccomp/filter.h"

/* A pid names a process only together with the other two. */
struct identity {
	int32_t pid;
	uint64_t start_time, pidfd_inode;
};

/* See sibling.h. */
struct sibling {
	const char *name;
	struct identity process;
	struct cgroup cgroup;
	uint32_t grace_ms;
};

/* What state.json holds. */
struct record {
	uint32_t format;
	const char *oci_version, *bundle, *rootfs, *created;
	uint32_t owner;
	/* The identity of its init. The pid is 0 during create. */
	int32_t pid;
	uint64_t start_time, pidfd_inode;
	struct cgroup cgroup;
	LIST(struct sibling) siblings;
	string_list resctrl_groups; /* made for this container, outermost first */
	const char *notify_socket;  /* where its readiness is reported, or nullptr */
	uint64_t vm_memory;         /* of its microVM, in bytes; 0 if it has none */
	uint32_t vm_cpus;
	bool vm_in_pod;   /* its microVM is a pod's, and runs in a cgroup of its own */
	bool vm_is_clone; /* its microVM was started from a template */
	bool has_policy;  /* which is then in its directory */
	/* The inode numbers of the two namespaces, if it made an inner one (warden.h); else 0. */
	uint64_t outer_network, inner_network;
	bool own_pid_namespace; /* so the end of its init is the end of every process */
	bool own_keyring;
	bool has_annotations;
	/* Whether start and delete need the config, which most containers spare them reading. */
	bool start_reads_config, delete_reads_config;
};

struct container {
	struct arena arena;
	const char *id, *directory;
	int root, dir; /* the state root, and `directory` in it */
	int proc;      /* a trusted procfs, once container_proc() has opened it */
	int pidfd;     /* of its init, once container_status() has found that alive */
	int channel;   /* to an init that this process has created and will start */
	struct record record;
	const struct oci_config *config; /* once container_load_config() has read it */
};

/* How a new process, the container's first or a later one, is handed over. */
struct process_options {
	const char *console_socket, *pidfd_socket, *pid_file; /* each may be nullptr */
	int stdio[3];                                         /* a negative one is inherited */
	unsigned extra_fds;        /* how many descriptors after those it inherits too */
	const bpf_program *filter; /* the config's seccomp profile, if it is already compiled */
	oci_seccomp_list more_profiles; /* these apply as well as the config's */
	struct stand_in *stand_in;      /* see stand_in.h, or nullptr */
	bool dies_with_caller;
};

struct process_handle {
	pid_t pid;    /* a child of the caller */
	int terminal; /* the master side, unless there is none or it went to the console socket */
};

struct create_options {
	struct process_options process;
	const char *bundle;
	const char *config_path;   /* nullptr for config.json in the bundle */
	struct buffer config_text; /* the config itself, if it is in no file */
	bool owns_host; /* as in a guest, whose namespaces are there for the container to change */
	enum cgroup_manager cgroup_manager;
	bool rootless_cgroups; /* do without a cgroup that is not ours, if no limit needs it */
	bool no_pivot, no_new_keyring;
	bool caller_starts; /* it calls container_start(), so no other process has to reach init */
	string_list extra_env;
	const char *notify_socket;
	const char *templates; /* of microVMs: their directory, "off", or nullptr for the default */
	struct warden *warden; /* see warden.h, or nullptr */
};

/* Every container, opened or not, starts as CONTAINER_INIT and ends in container_close(). */
#define CONTAINER_INIT { .root = -1, .dir = -1, .proc = -1, .pidfd = -1, .channel = -1 }
void container_close(struct container *container);
#define autocontainer [[gnu::cleanup(container_close)]]

bool container_id_is_valid(const char *id);

/* Fails with -ENOENT if there is no such container. */
[[nodiscard]] int container_open(struct container *container, const char *root, const char *id);

[[nodiscard]] int container_load_config(struct container *container);
[[nodiscard]] int container_proc(struct container *container);

/* Returns an enum oci_status. */
[[nodiscard]] int container_status(struct container *container);
[[nodiscard]] int container_state(struct container *container, struct oci_state *out);

/* Reads and checks a bundle, and changes nothing. The caller can then look at the config. */
[[nodiscard]] int container_plan(struct container *container, const char *root, const char *id,
                                 const struct create_options *options);

/* A path of the config, which may be relative to the bundle. */
const char *container_path_in_bundle(struct container *container, const char *path);

/* Makes the planned container, up to the point of running its program; or leaves nothing. */
[[nodiscard]] int container_create(struct container *container,
                                   const struct create_options *options,
                                   struct process_handle *out);

/* Returns when the program is running and the poststart hooks are done. */
[[nodiscard]] int container_start(struct container *container);

struct exec_options {
	struct process_options process;
	string_list cgroups; /* existing cgroups below the container's: "[CONTROLLER,...:]PATH" */
	bool ignore_paused;
};

[[nodiscard]] int container_exec(struct container *container, struct oci_process *process,
                                 const struct exec_options *options, struct process_handle *out);

[[nodiscard]] int container_kill(struct container *container, int signal, bool all);
[[nodiscard]] int container_set_paused(struct container *container, bool paused);
[[nodiscard]] int container_update(struct container *container, struct oci_resources *resources,
                                   const struct oci_intel_rdt *rdt);

/* With `force` it kills a running container, and clears what an interrupted verb left. */
[[nodiscard]] int container_delete(const char *root, const char *id, bool force);

/* Deletes a container that is already open, unless someone else has. */
[[nodiscard]] int container_destroy(struct container *container);
