#include <seccomp.h>
#include <stdio.h>
#include <sys/capability.h>

#include "cli/verb.h"
#include "seccomp/filter.h"

/* A name with the value 0 is either the first of its kind, or one that is known but absent. */
static void put_names(struct json_writer *out, const char *key, const struct name *names,
                      bool with_zeros)
{
	json_open_array(out, key);
	for (; names->name; names++)
		if (with_zeros || names->value != 0)
			json_put_string(out, nullptr, names->name);
	json_close(out);
}

/* An object in which each of the words is true. */
static void put_enabled(struct arena *arena, struct json_writer *out, const char *key,
                        const char *words)
{
	char *rest = arena_printf(arena, "%s", words);

	json_open_object(out, key);
	while (rest)
		json_put_bool(out, strsep(&rest, " "), true);
	json_close(out);
}

static void put_seccomp(struct json_writer *out)
{
	json_open_object(out, "seccomp");
	json_put_bool(out, "enabled", true);
	put_names(out, "actions", oci_seccomp_actions, true);
	put_names(out, "operators", oci_seccomp_operators, true);
	put_names(out, "archs", oci_seccomp_architectures, false);
	put_names(out, "knownFlags", oci_seccomp_flags, true);
	json_open_array(out, "supportedFlags");
	for (const struct name *flag = oci_seccomp_flags; flag->name; flag++)
		if (filter_flag_is_supported((unsigned long)flag->value))
			json_put_string(out, nullptr, flag->name);
	json_close(out);
	json_close(out);
}

static void put_linux(struct arena *arena, struct json_writer *out)
{
	json_open_object(out, "linux");
	put_names(out, "namespaces", oci_namespace_names, true);
	json_open_array(out, "capabilities");
	for (int number = 0; number < (int)cap_max_bits(); number++)
		if (text_after(oci_capability_name(arena, number), "CAP_"))
			json_put_string(out, nullptr, oci_capability_name(arena, number));
	json_close(out);
	put_enabled(arena, out, "cgroup", "v1 v2 systemd systemdUser rdma");
	put_seccomp(out);
	put_enabled(arena, out, "apparmor", "enabled");
	put_enabled(arena, out, "selinux", "enabled");
	put_enabled(arena, out, "intelRdt", "enabled schemata monitoring");
	put_enabled(arena, out, "netDevices", "enabled");
	json_open_object(out, "memoryPolicy");
	put_names(out, "modes", oci_memory_policy_modes, true);
	put_names(out, "flags", oci_memory_policy_flags, true);
	json_close(out);
	json_open_object(out, "mountExtensions");
	put_enabled(arena, out, "idmap", "enabled");
	json_close(out);
	json_close(out);
}

static int features(const struct invocation *call)
{
	autojson struct json_writer *out = json_writer_new(JSON_INDENTED);
	const struct scmp_version *library = seccomp_version();

	json_put_string(out, "ociVersionMin", "1.0.0");
	json_put_string(out, "ociVersionMax", OCI_VERSION);
	json_open_array(out, "hooks");
	for (enum oci_hook_kind kind = 0; kind < OCI_HOOK_KINDS; kind++)
		json_put_string(out, nullptr, oci_hook_name(kind));
	json_close(out);
	json_open_array(out, "mountOptions");
	for (size_t i = 0; oci_mount_option_name(i); i++)
		json_put_string(out, nullptr, oci_mount_option_name(i));
	json_close(out);
	put_linux(call->arena, out);
	json_open_object(out, "annotations");
	json_put_string(out, "agentbox.version", PACKAGE_VERSION);
	json_put_string(out, "io.github.seccomp.libseccomp.version",
	                arena_printf(call->arena, "%u.%u.%u", library->major, library->minor,
	                             library->micro));
	(void)fputs(json_writer_finish(out), stdout);
	return 0;
}

const struct verb verb_features = {
	.name = "features",
	.operands = "",
	.summary = "Print what this runtime supports, as JSON",
	.run = features,
};
