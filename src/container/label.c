#include "container/label.h"

#include "base/error.h"
#include "base/procfs.h"

bool label_selinux_is_enabled(void)
{
	return access("/sys/fs/selinux/enforce", F_OK) == 0;
}

static bool apparmor_is_enabled(void)
{
	autoarena struct arena arena = {};
	struct buffer enabled;

	return file_read(&arena, AT_FDCWD, "/sys/module/apparmor/parameters/enabled", 16,
	                 &enabled) == 0 &&
	       enabled.data[0] == 'Y';
}

int label_check(const struct oci_process *process)
{
	const char *profile = process->apparmor_profile;

	if (is_set(profile) && !streq(profile, "unconfined") && !apparmor_is_enabled())
		return fail(ENOTSUP,
		            "process.apparmorProfile: cannot apply %s: AppArmor is not enabled",
		            profile);
	if (is_set(process->selinux_label) && !label_selinux_is_enabled())
		return fail(ENOTSUP,
		            "process.selinuxLabel: cannot apply %s: SELinux is not enabled",
		            process->selinux_label);
	return 0;
}

static int write_selinux(int proc, const char *file, const char *label)
{
	if (is_set(label) && procfs_write(proc, file, label) < 0)
		return fail_within(-EINVAL, "process.selinuxLabel");
	return 0;
}

int label_apply(int proc, const struct oci_process *process)
{
	const char *profile = process->apparmor_profile;

	if (is_set(profile)) {
		autofree char *request = xasprintf("exec %s", profile);
		const int result = procfs_write(proc, "thread-self/attr/apparmor/exec", request);

		if (result < 0 && !streq(profile, "unconfined"))
			return result == -ENOENT
			               ? fail(EINVAL, "process.apparmorProfile: %s is not loaded",
			                      profile)
			               : fail_within(result, "process.apparmorProfile");
	}
	return write_selinux(proc, "thread-self/attr/exec", process->selinux_label);
}

int label_apply_to_keys(int proc, const struct oci_process *process)
{
	return write_selinux(proc, "thread-self/attr/keycreate", process->selinux_label);
}
