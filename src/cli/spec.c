#include "base/error.h"
#include "cli/verb.h"

struct spec_flags {
	const char *bundle;
	bool rootless;
};

static const char default_profile[] = {
#embed "../../seccomp-profiles/default.json" suffix(, 0)
};

static const struct standard_mount {
	const char *destination, *type, *source, *options;
} mounts[] = {
	{ "/proc", "proc", "proc", "nosuid noexec nodev" },
	{ "/dev", "tmpfs", "tmpfs", "nosuid strictatime mode=755 size=65536k" },
	{ "/dev/pts", "devpts", "devpts",
	  "nosuid noexec newinstance ptmxmode=0666 mode=0620 gid=5" },
	{ "/dev/shm", "tmpfs", "shm", "nosuid noexec nodev mode=1777 size=65536k" },
	{ "/dev/mqueue", "mqueue", "mqueue", "nosuid noexec nodev" },
	{ "/sys", "sysfs", "sysfs", "nosuid noexec nodev ro" },
	{ "/sys/fs/cgroup", "cgroup", "cgroup", "nosuid noexec nodev relatime ro" },
};

/* An array of the words. With `rootless` it leaves out a group that such a user does not have. */
static void put_words(struct json_writer *out, const char *key, const char *words, bool rootless)
{
	autofree char *copy = xasprintf("%s", words);

	json_open_array(out, key);
	for (char *rest = copy, *word; (word = strsep(&rest, " "));)
		if (!rootless || !text_after(word, "gid="))
			json_put_string(out, nullptr, word);
	json_close(out);
}

static void put_process(struct json_writer *out)
{
	static const char *const sets[] = { "bounding", "effective", "permitted" };

	json_open_object(out, "process");
	json_put_bool(out, "terminal", true);
	json_open_object(out, "user");
	json_put_unsigned(out, "uid", 0);
	json_put_unsigned(out, "gid", 0);
	json_close(out);
	put_words(out, "args", "sh", false);
	put_words(out, "env",
	          "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin TERM=xterm",
	          false);
	json_put_string(out, "cwd", "/");
	json_open_object(out, "capabilities");
	FOREACH_IN_TABLE (set, sets)
		put_words(out, *set, "CAP_AUDIT_WRITE CAP_KILL CAP_NET_BIND_SERVICE", false);
	json_close(out);
	json_open_array(out, "rlimits");
	json_open_object(out, nullptr);
	json_put_string(out, "type", "RLIMIT_NOFILE");
	json_put_unsigned(out, "hard", 1024);
	json_put_unsigned(out, "soft", 1024);
	json_close(out);
	json_close(out);
	json_put_bool(out, "noNewPrivileges", true);
	json_close(out);
}

static void put_mounts(struct json_writer *out, bool rootless)
{
	/* Only the owner of the network namespace may mount a sysfs. */
	static const struct standard_mount host_sys = { "/sys", "none", "/sys",
		                                        "rbind nosuid noexec nodev ro rro" };

	json_open_array(out, "mounts");
	FOREACH_IN_TABLE (each, mounts) {
		const struct standard_mount *mount =
			rootless && streq(each->type, "sysfs") ? &host_sys : each;

		json_open_object(out, nullptr);
		json_put_string(out, "destination", mount->destination);
		json_put_string(out, "type", mount->type);
		json_put_string(out, "source", mount->source);
		put_words(out, "options", mount->options, rootless);
		json_close(out);
	}
	json_close(out);
}

static void put_own_id(struct json_writer *out, const char *key, uint32_t id)
{
	json_open_array(out, key);
	json_open_object(out, nullptr);
	json_put_unsigned(out, "containerID", 0);
	json_put_unsigned(out, "hostID", id);
	json_put_unsigned(out, "size", 1);
	json_close(out);
	json_close(out);
}

static void put_device_rules(struct json_writer *out)
{
	json_open_object(out, "resources");
	json_open_array(out, "devices");
	json_open_object(out, nullptr);
	json_put_bool(out, "allow", false);
	json_put_string(out, "access", "rwm");
	json_close(out);
	json_close(out);
	json_close(out);
}

static void put_linux(struct json_writer *out, bool rootless, const struct json *profile)
{
	const char *const namespaces[] = { "pid",   rootless ? "user" : "network",
		                           "ipc",   "uts",
		                           "mount", cgroup_host_is_unified() ? "cgroup" : nullptr };

	json_open_object(out, "linux");
	if (rootless) {
		put_own_id(out, "uidMappings", geteuid());
		put_own_id(out, "gidMappings", getegid());
	} else {
		put_device_rules(out);
	}
	json_open_array(out, "namespaces");
	for (size_t i = 0; i < ARRAY_SIZE(namespaces) && namespaces[i]; i++) {
		json_open_object(out, nullptr);
		json_put_string(out, "type", namespaces[i]);
		json_close(out);
	}
	json_close(out);
	put_words(out, "maskedPaths",
	          "/proc/acpi /proc/asound /proc/interrupts /proc/kcore /proc/keys "
	          "/proc/latency_stats "
	          "/proc/sched_debug /proc/scsi /proc/timer_list /proc/timer_stats "
	          "/sys/devices/virtual/powercap /sys/firmware",
	          false);
	put_words(out, "readonlyPaths",
	          "/proc/bus /proc/fs /proc/irq /proc/sys /proc/sysrq-trigger", false);
	json_put_tree(out, "seccomp", profile);
	json_close(out);
}

static int write_new_file(const char *path, const char *text)
{
	autoclose int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);

	if (fd < 0)
		return errno == EEXIST ? fail(EEXIST, "%s already exists: remove it first", path)
		                       : fail_errno("create %s", path);
	if (fd_write_all(fd, text, strlen(text)) == 0)
		return 0;
	unlink(path);
	return fail_within(-EIO, "%s", path);
}

static int spec(const struct invocation *call)
{
	const struct spec_flags *flags = call->flags;
	autojson struct json_writer *out = json_writer_new(JSON_INDENTED);
	const struct json *profile;

	TRY(json_parse(call->arena,
	               (struct buffer){ (char *)default_profile, sizeof(default_profile) - 1 },
	               &profile));
	json_put_string(out, "ociVersion", OCI_VERSION);
	put_process(out);
	json_open_object(out, "root");
	json_put_string(out, "path", "rootfs");
	json_put_bool(out, "readonly", true);
	json_close(out);
	json_put_string(out, "hostname", "agentbox");
	put_mounts(out, flags->rootless);
	put_linux(out, flags->rootless, profile);
	return write_new_file(arena_printf(call->arena, "%s/config.json",
	                                   is_set(flags->bundle) ? flags->bundle : "."),
	                      json_writer_finish(out));
}

static const struct flag spec_flags[] = {
	FLAG("bundle", 'b', struct spec_flags, bundle, "DIR",
	     "where to write it; the default is the current directory"),
	FLAG("rootless", 0, struct spec_flags, rootless, nullptr,
	     "for the calling user, without root"),
	{ nullptr },
};

const struct verb verb_spec = {
	.name = "spec",
	.operands = "",
	.summary = "Write a config.json to start from",
	.flags = spec_flags,
	.flags_size = sizeof(struct spec_flags),
	.run = spec,
};
