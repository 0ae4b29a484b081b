#include "container/namespaces.h"

#include <inttypes.h>
#include <linux/magic.h>
#include <linux/nsfs.h>
#include <net/if.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/procfs.h"

static const struct name proc_names[] = {
	{ "cgroup", CLONE_NEWCGROUP }, { "ipc", CLONE_NEWIPC }, { "mnt", CLONE_NEWNS },
	{ "net", CLONE_NEWNET },       { "pid", CLONE_NEWPID }, { "time", CLONE_NEWTIME },
	{ "user", CLONE_NEWUSER },     { "uts", CLONE_NEWUTS }, { nullptr },
};

/* Returns whether the namespace that `other` describes is the caller's. */
static int is_ours(unsigned type, const struct stat *other)
{
	autofree char *path = xasprintf("/proc/self/ns/%s", name_of(proc_names, type));
	struct stat own;

	if (stat(path, &own) < 0)
		return fail_errno("examine %s", path);
	return own.st_dev == other->st_dev && own.st_ino == other->st_ino;
}

int namespaces_differing(pid_t pid, unsigned types)
{
	for (const struct name *each = proc_names; each->name; each++) {
		autofree char *path = nullptr;
		struct stat theirs;
		int same;

		if (!(types & each->value))
			continue;
		path = xasprintf("/proc/%d/ns/%s", pid, each->name);
		if (stat(path, &theirs) < 0)
			return fail_errno("examine %s", path);
		TRY(same = is_ours((unsigned)each->value, &theirs));
		if (same)
			types &= ~(unsigned)each->value;
	}
	return (int)types;
}

static int check_leaves_host_alone(const struct oci_config *config, unsigned type)
{
	const char *field = nullptr;

	if (type == CLONE_NEWUTS && (is_set(config->hostname) || is_set(config->domainname)))
		field = is_set(config->hostname) ? "hostname" : "domainname";
	if (type == CLONE_NEWNET && config->os.net_devices.count > 0)
		field = "linux.netDevices";
	if (type == CLONE_NEWNS)
		field = "root";
	FOREACH (entry, config->os.sysctl)
		if (oci_sysctl_namespace(entry->key) == type)
			field = "linux.sysctl";
	if (field)
		return fail(EINVAL, "it is the host's own, which %s would change", field);
	return 0;
}

static int open_one(const struct oci_config *config, const struct oci_namespace *wanted,
                    bool owns_host, struct joined_namespaces *out)
{
	const unsigned type = (unsigned)wanted->type;
	autoclose int fd = open(wanted->path, O_RDONLY | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);
	struct stat info;
	int ours;

	if (fd < 0 || fstat(fd, &info) < 0)
		return fail_errno("open");
	if (!fd_is_on(fd, NSFS_MAGIC) || ioctl(fd, NS_GET_NSTYPE) != (int)type)
		return fail(EINVAL, "not a %s namespace", name_of(oci_namespace_names, type));
	TRY(ours = is_ours(type, &info));
	if (ours)
		return owns_host ? 0 : check_leaves_host_alone(config, type);
	out->items[out->count++] = (struct joined_namespace){ fd_take(&fd), type, wanted->path };
	out->types |= type;
	return 0;
}

int namespaces_open(const struct oci_config *config, bool owns_host, struct joined_namespaces *out)
{
	FOREACH (wanted, config->os.namespaces) {
		const int result = wanted->path ? open_one(config, wanted, owns_host, out) : 0;

		if (result < 0)
			return fail_within(result, "linux.namespaces: %s", wanted->path);
	}
	return 0;
}

void namespaces_close(struct joined_namespaces *joined)
{
	while (joined->count > 0)
		close(joined->items[--joined->count].fd);
}

/* Returns those of `types` that are left: with `may_defer`, the ones that were not permitted. */
static int join_each(const struct joined_namespaces *joined, unsigned types, bool may_defer)
{
	unsigned left = 0;

	for (const struct joined_namespace *ns = joined->items; ns < joined->items + joined->count;
	     ns++) {
		if (!(ns->type & types) || setns(ns->fd, (int)ns->type) == 0)
			continue;
		if (errno != EPERM || !may_defer)
			return fail_errno("linux.namespaces: join %s", ns->path);
		left |= ns->type;
	}
	return (int)left;
}

/* The host's namespaces can only be joined before a user namespace, and a user's own only after. */
int namespaces_join(const struct joined_namespaces *joined, unsigned types)
{
	const int left = join_each(joined, types & ~(unsigned)CLONE_NEWUSER, true);

	TRY(left);
	TRY(join_each(joined, types & CLONE_NEWUSER, false));
	return join_each(joined, (unsigned)left, false);
}

int namespaces_unshare(unsigned types)
{
	if (types != 0 && unshare((int)types) < 0)
		return fail_errno("linux.namespaces: create %s",
		                  types == CLONE_NEWUSER ? "a user namespace" : "namespaces");
	return 0;
}

int namespaces_create_time(int proc, const struct oci_time_offsets *offsets)
{
	autoclose int created = -1;

	TRY(namespaces_unshare(CLONE_NEWTIME));
	if (offsets) {
		autofree char *lines =
			xasprintf("monotonic %" PRId64 " %u\nboottime %" PRId64 " %u",
		                  offsets->monotonic.seconds, offsets->monotonic.nanoseconds,
		                  offsets->boottime.seconds, offsets->boottime.nanoseconds);

		if (procfs_write(proc, "self/timens_offsets", lines) < 0)
			return fail_within(-EINVAL, "linux.timeOffsets");
	}
	/* So far it is only for children, and its clocks can be set only while it is empty. */
	created = openat(proc, "self/ns/time_for_children", O_RDONLY | O_CLOEXEC);
	if (created < 0 || setns(created, CLONE_NEWTIME) < 0)
		return fail_errno("linux.namespaces: enter the time namespace");
	return 0;
}

int namespaces_raise_loopback(void)
{
	struct ifreq request = { .ifr_name = "lo", .ifr_flags = IFF_UP };
	autoclose int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);

	if (fd < 0 || ioctl(fd, SIOCSIFFLAGS, &request) < 0)
		return fail_errno("bring up the loopback interface");
	return 0;
}

int namespaces_configure(int proc, const struct oci_config *config)
{
	if (is_set(config->hostname) && sethostname(config->hostname, strlen(config->hostname)) < 0)
		return fail_errno("hostname: set \"%s\"", config->hostname);
	if (is_set(config->domainname) &&
	    setdomainname(config->domainname, strlen(config->domainname)) < 0)
		return fail_errno("domainname: set \"%s\"", config->domainname);
	FOREACH (entry, config->os.sysctl)
		if (procfs_write(proc, entry->key, entry->value) < 0)
			return fail_within(-EINVAL, "linux.sysctl");
	return 0;
}

int namespaces_configure_inner(int proc, const struct oci_config *config)
{
	FOREACH (entry, config->os.sysctl) {
		const bool applies = oci_sysctl_namespace(entry->key) == CLONE_NEWNET;
		const int result = applies ? procfs_write(proc, entry->key, entry->value) : 0;

		if (result < 0 && result != -ENOENT)
			return fail_within(-EINVAL, "linux.sysctl");
	}
	return 0;
}
