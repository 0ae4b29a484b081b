#include "sandbox/config.h"

#include <sys/stat.h>

#include "base/error.h"

static const char agent_profile[] = {
#embed "../../seccomp-profiles/agent.json" suffix(, 0)
};
static const char default_profile[] = {
#embed "../../seccomp-profiles/default.json" suffix(, 0)
};

static void put_list(struct json_writer *out, const char *key, string_list words)
{
	schema_encode(out, key, &schema_strings, &words);
}

static void put_path(struct json_writer *out, const char *key, const char *path)
{
	autofree char *printable = text_printable(path);

	json_put_string(out, key, printable);
}

static void put_process(struct json_writer *out, const struct sandbox_config *config)
{
	const mode_t mask = umask(0);

	umask(mask);
	json_open_object(out, "process");
	json_put_bool(out, "terminal", config->terminal);
	json_open_object(out, "user");
	json_put_unsigned(out, "uid", geteuid());
	json_put_unsigned(out, "gid", getegid());
	json_put_unsigned(out, "umask", mask);
	json_close(out);
	put_list(out, "args", (string_list){ config->args.items, 1 });
	put_path(out, "cwd", config->view->project->cwd);
	json_put_bool(out, "noNewPrivileges", true);
	json_close(out);
}

static void put_mounts(struct json_writer *out, const struct view *view)
{
	json_open_array(out, "mounts");
	FOREACH (mount, view->mounts) {
		json_open_object(out, nullptr);
		put_path(out, "destination", mount->destination);
		json_put_string(out, "type", mount->type);
		put_path(out, "source", mount->source);
		put_list(out, "options", mount->options);
		json_close(out);
	}
	json_close(out);
}

static void put_identity_map(struct json_writer *out, const char *key, uint32_t id)
{
	json_open_array(out, key);
	json_open_object(out, nullptr);
	json_put_unsigned(out, "containerID", id);
	json_put_unsigned(out, "hostID", id);
	json_put_unsigned(out, "size", 1);
	json_close(out);
	json_close(out);
}

/* The kernel opens these to user 0, with or without capabilities. */
static void put_proc_covers(struct json_writer *out)
{
	static const char *masked[] = {
		"/proc/acpi",
		"/proc/asound",
		"/proc/kcore",
		"/proc/keys",
		"/proc/kpagecgroup",
		"/proc/kpagecount",
		"/proc/kpageflags",
		"/proc/scsi",
		"/proc/slabinfo",
		"/proc/timer_list",
		"/proc/vmallocinfo",
		"/sys/firmware",
		"/sys/devices/virtual/powercap",
	};
	static const char *readonly[] = { "/proc/bus", "/proc/fs", "/proc/irq", "/proc/sys",
		                          "/proc/sysrq-trigger" };

	put_list(out, "maskedPaths", (string_list){ masked, ARRAY_SIZE(masked) });
	put_list(out, "readonlyPaths", (string_list){ readonly, ARRAY_SIZE(readonly) });
}

static void put_linux(struct json_writer *out, const struct sandbox_config *config)
{
	const bool is_root = geteuid() == 0;
	const char *const namespaces[] = {
		"mount",
		"pid",
		"ipc",
		"uts",
		config->has_gateway ? nullptr : "network",
		is_root ? nullptr : "user",
	};

	json_open_object(out, "linux");
	json_open_array(out, "namespaces");
	FOREACH_IN_TABLE (type, namespaces) {
		if (!*type)
			continue;
		json_open_object(out, nullptr);
		json_put_string(out, "type", *type);
		json_close(out);
	}
	json_close(out);
	/* What the host mounts later would be neither read-only nor hidden. */
	json_put_string(out, "rootfsPropagation", "rprivate");
	if (!config->has_gateway) {
		/* For init's name server, and the command's servers. */
		json_open_object(out, "sysctl");
		json_put_string(out, "net.ipv4.ip_unprivileged_port_start", "0");
		json_close(out);
	}
	if (is_root) {
		put_proc_covers(out);
	} else {
		put_identity_map(out, "uidMappings", geteuid());
		put_identity_map(out, "gidMappings", getegid());
	}
	json_close(out);
}

static void write_text(const struct sandbox_config *config, struct buffer *text)
{
	static const char key[] = ",\"seccomp\":";
	struct arena *arena = config->view->project->arena;
	autojson struct json_writer *out = json_writer_new(JSON_COMPACT);
	const char *profile = config->nested ? default_profile : agent_profile, *whole;
	char *end;

	json_put_string(out, "ociVersion", OCI_VERSION);
	put_process(out, config);
	json_open_object(out, "root");
	json_put_string(out, "path", config->root);
	json_put_bool(out, "readonly", true);
	json_close(out);
	put_mounts(out, config->view);
	put_linux(out, config);
	/* The profile is most of the text, so it is spliced in rather than parsed and written. */
	whole = json_writer_finish(out);
	text->data = arena_alloc(arena, strlen(whole) + sizeof(key) + strlen(profile), 1);
	end = stpcpy(text->data, whole) - strlen("}}\n");
	text->size = (size_t)(stpcpy(stpcpy(stpcpy(end, key), profile), "}}") - text->data);
}

/*
 * The text goes into the container's state, where no argument or variable belongs, and as JSON it
 * can hold only UTF-8. So those, and the paths as they really are, are put into the parsed config.
 */
int sandbox_config_plan(const struct sandbox_config *config, struct container *container,
                        const char *state_root, const char *id, struct create_options *options)
{
	struct oci_process *process;
	struct oci_mount *planned;

	write_text(config, &options->config_text);
	options->extra_env = config->env;
	TRY(container_plan(container, state_root, id, options));
	process = container->config->process;
	process->args = config->args;
	process->cwd = config->view->project->cwd;
	planned = container->config->mounts.items;
	FOREACH (mount, config->view->mounts) {
		planned->destination = mount->destination;
		planned->source = mount->source;
		planned++->flags |= OCI_MOUNT_REAL_SOURCE;
	}
	return 0;
}
