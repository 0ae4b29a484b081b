/*
 * A container's cgroup: one directory in each hierarchy under /sys/fs/cgroup. That is one on a
 * cgroup v2 host, and a dozen on a v1 or hybrid one.
 */
#pragma once

#include "oci/resources.h"

#define CGROUP_ROOT "/sys/fs/cgroup"

enum cgroup_manager {
	CGROUP_MANAGER_FS,
	CGROUP_MANAGER_SYSTEMD,
	CGROUP_MANAGER_DISABLED,
};

struct hierarchy {
	const char *controllers; /* as in /proc/self/cgroup: "cpu,cpuacct", or "" for v2 */
	const char *mount;
	const char *path;  /* of the container's directory; it begins with `mount` */
	int fd;            /* that directory, once it is open; else 0 */
	size_t first_made; /* the length of the shortest part of `path` that this run made, or 0 */
};

struct cgroup {
	LIST(struct hierarchy) hierarchies; /* empty if the container has no cgroup */
	const char *unit;                   /* the systemd scope that owns it, or nullptr */
	bool user_unit;
	bool holds_kvm; /* a VMM runs in it */
};

static inline bool hierarchy_is_v2(const struct hierarchy *hierarchy)
{
	return hierarchy->controllers[0] == '\0';
}

/* The v2 hierarchy, or nullptr. */
struct hierarchy *cgroup_v2(const struct cgroup *cgroup);

/* The v1 hierarchy of a controller, or else the v2 one, or else nullptr. */
struct hierarchy *cgroup_hierarchy_of(const struct cgroup *cgroup, const char *controller);

/* Whether the host has nothing but cgroup v2. */
bool cgroup_host_is_unified(void);

/*
 * Works out the directories, and makes nothing. A relative `path` is placed beside or below the
 * cgroup of `pid`, and an empty one is that cgroup itself. A `pid` of 0 is the caller.
 */
[[nodiscard]] int cgroup_locate(struct arena *arena, struct cgroup *cgroup, int proc, pid_t pid,
                                const char *path);

/* Forgets the hierarchies in which the caller may not make its directory. */
void cgroup_keep_writable(struct cgroup *cgroup);

/* Fails if the directories already exist and hold processes, or are frozen. */
[[nodiscard]] int cgroup_check_unused(const struct cgroup *cgroup);

/* Makes the directory, with every controller that can be had if `all_controllers` is set. */
[[nodiscard]] int hierarchy_create(struct hierarchy *hierarchy, bool all_controllers);

/* Returns the directory's descriptor, which stays open until cgroup_close(). */
[[nodiscard]] int hierarchy_open(struct hierarchy *hierarchy);
[[nodiscard]] int hierarchy_read(struct arena *arena, struct hierarchy *hierarchy, const char *file,
                                 const char **out);
[[nodiscard]] int hierarchy_write(struct hierarchy *hierarchy, const char *file, const char *value);
void cgroup_close(struct cgroup *cgroup);

/* Moves the calling thread into every v1 directory. v2 is entered by cloning into it. */
[[nodiscard]] int cgroup_join_v1(const struct cgroup *cgroup);

/* Lets `owner` manage cgroups below the v2 directory, but not change its limits. */
[[nodiscard]] int cgroup_delegate(struct cgroup *cgroup, uid_t owner);

/*
 * Kills what is left in the cgroup and removes it. To `undo` a create, it removes just what this
 * run has made, parents included.
 */
[[nodiscard]] int cgroup_destroy(struct cgroup *cgroup, bool undo);
