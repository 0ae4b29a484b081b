#include "setup/host.h"

#include <sys/syscall.h>
#include <sys/utsname.h>

#include "base/error.h"
#include "base/privilege.h"
#include "base/procfs.h"
#include "cgroup/cgroup.h"
#include "container/user_namespaces.h"
#include "policy/policy.h"
#include "setup/registration.h"
#include "vm/machine.h"
#include "vmm/probe.h"

#define GUEST_KERNEL PKGLIBEXECDIR "/guest/vmlinux"

static const char *joined(struct arena *arena, const char *list, const char *item)
{
	return list ? arena_printf(arena, "%s, %s", list, item) : item;
}

static struct finding check_kernel(struct arena *arena)
{
	static const struct name calls[] = {
		{ "clone3", SYS_clone3 },   { "close_range", SYS_close_range },
		{ "fsopen", SYS_fsopen },   { "mount_setattr", SYS_mount_setattr },
		{ "openat2", SYS_openat2 }, { "pidfd_open", SYS_pidfd_open },
		{ "seccomp", SYS_seccomp },
	};
	const char *missing = nullptr;
	struct utsname host = {};

	uname(&host);
	/* No call accepts these arguments, so each does nothing. */
	FOREACH_IN_TABLE (call, calls)
		if (syscall(call->value, -1L, -1L, -1L, -1L, -1L) < 0 && errno == ENOSYS)
			missing = joined(arena, missing, call->name);
	if (missing)
		return (struct finding){
			.status = FINDING_FAILED,
			arena_printf(arena, "Linux %s lacks %s", host.release, missing),
			"use Linux 5.12 or later, outside any seccomp filter that hides those "
			"calls",
		};
	return (struct finding){ .detail = arena_printf(arena, "Linux %s on %s", host.release,
		                                        host.machine) };
}

/* The controllers that the caller may use, separated by commas or white space. */
static const char *usable_controllers(struct arena *arena)
{
	autoclose int proc = procfs_open();
	const char *v2 = CGROUP_ROOT, *v1 = "";
	struct cgroup cgroup = {};
	struct buffer listed;

	if (!cgroup_host_is_unified()) {
		if (proc >= 0 && cgroup_locate(arena, &cgroup, proc, 0, "") == 0)
			cgroup_keep_writable(&cgroup);
		FOREACH (hierarchy, cgroup.hierarchies)
			v1 = joined(arena, v1, hierarchy->controllers);
		return v1;
	}
	if (is_rootless())
		v2 = arena_printf(arena, CGROUP_ROOT "/user.slice/user-%u.slice/user@%u.service",
		                  geteuid(), geteuid());
	if (access(v2, W_OK) < 0 ||
	    file_read(arena, AT_FDCWD, arena_printf(arena, "%s/cgroup.controllers", v2), 4096,
	              &listed) < 0)
		return "";
	return listed.data;
}

static struct finding check_cgroups(struct arena *arena)
{
	static const char *const needed[] = { "cpu", "memory", "pids" };
	const char *usable = usable_controllers(arena), *missing = nullptr;
	const bool unified = cgroup_host_is_unified();
	const char *remedy = "mount " CGROUP_ROOT " writable, and enable the controllers on the "
			     "kernel's command line";

	FOREACH_IN_TABLE (controller, needed)
		if (!text_has_word(usable, ", \n", *controller))
			missing = joined(arena, missing, *controller);
	if (!missing)
		return (struct finding){ .detail = arena_printf(
						 arena, "v%d, with limits on cpu, memory and pids",
						 unified ? 2 : 1) };
	if (is_rootless())
		remedy = unified ? "log in through systemd, with `Delegate=cpu memory pids` in a "
		                   "drop-in file for user@.service"
		                 : "be root, or boot with systemd.unified_cgroup_hierarchy=1";
	return (struct finding){ .status = FINDING_LACKING,
		                 arena_printf(arena, "this user cannot limit %s", missing),
		                 remedy };
}

static struct finding check_user_namespaces(struct arena *)
{
	const struct obstacle *obstacle = user_namespace_obstacle();

	if (!obstacle)
		return (struct finding){ .detail = "an ordinary user can start a sandbox" };
	return (struct finding){ .status = geteuid() == 0 ? FINDING_LACKING : FINDING_FAILED,
		                 obstacle->cause,
		                 obstacle->remedy };
}

static struct finding check_kvm(struct arena *arena)
{
	autoclose int kvm = vmm_probe();
	const char *text = error_text(), *colon = strstr(text, ": ");

	if (kvm >= 0)
		return (struct finding){ .detail = "/dev/kvm can run a standard Linux guest" };
	/* The probe's errors read "CAUSE: REMEDY". */
	return (struct finding){ .status = FINDING_LACKING,
		                 colon ? arena_strndup(arena, text, (size_t)(colon - text)) : text,
		                 colon ? colon + 2 : "use namespace isolation here" };
}

static struct finding check_guest_kernel(struct arena *)
{
	if (access(MACHINE_VMM, X_OK) < 0 || access(MACHINE_INIT, R_OK) < 0)
		return (struct finding){ .status = FINDING_LACKING,
			                 "this build has no microVMs",
			                 "build on x86-64, without --disable-static-link" };
	if (access(GUEST_KERNEL, R_OK) < 0)
		return (struct finding){ .status = FINDING_LACKING,
			                 "there is no " GUEST_KERNEL,
			                 "install the package agentbox-guest-kernel, or run "
			                 "`make guest-kernel` and then `make install`" };
	return (struct finding){ .detail = GUEST_KERNEL };
}

static struct finding check_policies(struct arena *arena)
{
	string_list files;
	int result = policy_files(arena, &files);

	FOREACH (file, files)
		if (result == 0)
			result = policy_load(arena, *file, &(struct policy){});
	if (result < 0)
		return (struct finding){ .status = FINDING_FAILED,
			                 error_text(),
			                 "correct it: no container starts under a policy that "
			                 "cannot be read" };
	return (struct finding){ .detail = arena_printf(arena, "%zu in " PKGCONFDIR, files.count) };
}

/* A daemon may be in a directory that only root has on its PATH. */
static bool is_installed(struct arena *arena, const char *program)
{
	const char *path = getenv("PATH"), *directory;
	char *rest = arena_printf(arena, "%s:/usr/local/sbin:/usr/sbin", path ? path : "");

	while ((directory = strsep(&rest, ":")))
		if (access(arena_printf(arena, "%s/%s", directory, program), X_OK) == 0)
			return true;
	return false;
}

static struct finding check_engine(struct arena *arena, const struct engine *engine)
{
	const char *files[] = { engine->system_file, engine_file(arena, engine) };
	const char *install = arena_printf(arena, "%sagentbox install %s",
	                                   streq(files[0], files[1]) ? "sudo " : "", engine->name);
	int current = 0;

	if (!is_installed(arena, engine->program))
		return (struct finding){
			.status = FINDING_LACKING,
			"not installed",
			arena_printf(arena, "if you want it, install it and run: %s", install)
		};
	/* A user's daemon reads only its own file, and podman reads both. */
	for (size_t i = engine->reload ? 1 : 0; i < ARRAY_SIZE(files); i++)
		if ((current = registration_is_current(arena, files[i])) > 0)
			return (struct finding){ .detail = arena_printf(arena, "registered in %s",
				                                        files[i]) };
	if (current < 0)
		return (struct finding){ .status = FINDING_LACKING,
			                 error_text(),
			                 current == -EACCES ? "sudo agentbox doctor" : install };
	return (struct finding){ .status = FINDING_LACKING,
		                 arena_printf(arena, "%s does not name agentbox and each policy",
		                              files[1]),
		                 install };
}

static void add(struct findings *findings, const char *name, struct finding finding)
{
	finding.name = name;
	findings_add(findings, finding);
}

void host_examine(struct findings *findings)
{
	static const struct {
		const char *name;
		struct finding (*run)(struct arena *arena);
	} checks[] = {
		{ "kernel", check_kernel },
		{ "cgroups", check_cgroups },
		{ "user-namespaces", check_user_namespaces },
		{ "kvm", check_kvm },
		{ "guest-kernel", check_guest_kernel },
		{ "policies", check_policies },
	};

	FOREACH_IN_TABLE (check, checks)
		add(findings, check->name, check->run(findings->arena));
	for (const struct engine *const *engine = engines; *engine; engine++)
		add(findings, (*engine)->name, check_engine(findings->arena, *engine));
}
