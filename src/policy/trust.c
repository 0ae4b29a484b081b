#include "policy/trust.h"

#include <sys/stat.h>

#include "base/beneath.h"
#include "base/error.h"
#include "container/environment.h"
#include "container/record.h"

#define BUNDLE "/ca.pem"
#define APT_SETTINGS "/apt.conf" /* apt reads no variable that names CAs */
#define BEGIN_LINE "-----BEGIN CERTIFICATE-----"
#define END_LINE "-----END CERTIFICATE-----"

enum {
	MAX_BUNDLE_SIZE = 4 << 20,
	ROOM_FOR_CA = 4096
};

static const char *const variables[] = {
	"SSL_CERT_FILE=", /* OpenSSL, Go, Python's ssl */
	"CURL_CA_BUNDLE=",      "REQUESTS_CA_BUNDLE=", "PIP_CERT=",
	"NODE_EXTRA_CA_CERTS=", "GIT_SSL_CAINFO=",
};

bool trust_is_needed(const struct policy *policy)
{
	return policy->network && (policy_ends_tls(policy) || policy->network->extra_cas.count > 0);
}

/*
 * Returns whether there are certificates at `path`. An image may have anything there, and just to
 * open a device or a FIFO has effects on the host.
 */
static bool add_bundle(struct arena *arena, int root, const char *path, string_list *out)
{
	autoclose int fd = beneath_open(root, path, O_PATH, 0);
	struct buffer text;
	struct stat info;

	if (fd < 0 || fstat(fd, &info) < 0 || !S_ISREG(info.st_mode) || info.st_size == 0 ||
	    file_read(arena, AT_FDCWD, arena_printf(arena, "/proc/self/fd/%d", fd), MAX_BUNDLE_SIZE,
	              &text) < 0 ||
	    !strstr(text.data, BEGIN_LINE))
		return false;
	FOREACH (earlier, *out)
		if (streq(*earlier, text.data))
			return true;
	*LIST_APPEND(arena, *out) = text.data;
	return true;
}

static bool add_system_bundle(struct arena *arena, int root, string_list *out)
{
	static const char *const places[] = {
		"/etc/ssl/certs/ca-certificates.crt", /* Debian, Alpine, Arch */
		"/etc/pki/tls/certs/ca-bundle.crt",   /* Fedora */
		"/etc/ssl/ca-bundle.pem",             /* SUSE */
	};

	FOREACH_IN_TABLE (place, places)
		if (add_bundle(arena, root, *place, out))
			return true;
	return false;
}

/* For one that is cut short, or whose lines have run together, clients refuse the whole bundle. */
static bool are_whole(const char *certificates)
{
	for (const char *at = certificates; (at = strstr(at, BEGIN_LINE));) {
		const char *body = at + strlen(BEGIN_LINE);

		at = text_after(strchrnul(body, '-'), END_LINE);
		if (!at || body[strspn(body, " \t\r")] != '\n' || *at == '-')
			return false;
	}
	return true;
}

int trust_read_extra(struct arena *arena, const char *path, const char **out)
{
	struct buffer text;

	if (file_read(arena, AT_FDCWD, path, MAX_BUNDLE_SIZE, &text) < 0)
		return fail_within(-EINVAL, "network.extraCAs");
	if (strstr(text.data, "PRIVATE KEY-----"))
		return fail(EPERM,
		            "network.extraCAs: %s holds a private key, which the sandbox would see",
		            path);
	if (!are_whole(text.data))
		return fail(EINVAL,
		            "network.extraCAs: %s has a certificate that is cut short, or lacks "
		            "line feeds",
		            path);
	*out = strstr(text.data, BEGIN_LINE);
	return *out ? 0 : fail(EINVAL, "network.extraCAs: %s holds no PEM certificate", path);
}

int trust_collect(struct container *container, const struct policy *policy, string_list *out)
{
	struct arena *arena = &container->arena;
	autoclose int image = open(container->record.rootfs, O_PATH | O_DIRECTORY | O_CLOEXEC);
	autoclose int host = open("/", O_PATH | O_DIRECTORY | O_CLOEXEC);

	if (image < 0 || host < 0)
		return fail_errno("open %s", image < 0 ? container->record.rootfs : "/");
	if (!add_system_bundle(arena, image, out))
		add_system_bundle(arena, host, out);
	/* The variables are about to be replaced, and what they named has to stay trusted. */
	FOREACH_IN_TABLE (variable, variables) {
		const char *path = environment_value(container->config->process->env, *variable);

		if (path)
			add_bundle(arena, image, path, out);
	}
	FOREACH (path, policy->network->extra_cas)
		TRY(trust_read_extra(arena, *path, LIST_APPEND(arena, *out)));
	return 0;
}

/* Whatever the umask, since the container's user may be anyone. */
static int create_readable(const struct container *container, const char *name)
{
	autoclose int fd =
		openat(container->dir, name, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644);

	if (fd < 0 || fchmod(fd, 0644) < 0)
		return fail_errno("create %s/%s", container->directory, name);
	return fd_take(&fd);
}

int trust_write(const struct container *container, string_list certificates)
{
	static const char settings[] = "Acquire::https::CAInfo \"" TRUST_INSIDE BUNDLE "\";\n";
	autoclose int apt = -1, fd = -1;
	char blank[ROOM_FOR_CA];

	TRY(record_make_shared_directory(container, TRUST_DIRECTORY));
	TRY(apt = create_readable(container, TRUST_DIRECTORY APT_SETTINGS));
	TRY(fd_write_all(apt, settings, strlen(settings)));
	TRY(fd = create_readable(container, TRUST_DIRECTORY BUNDLE));
	FOREACH (text, certificates) {
		TRY(fd_write_all(fd, *text, strlen(*text)));
		TRY(fd_write_all(fd, "\n", 1));
	}
	/* A guest has noted the file's size by the time that CA is made. */
	memset(blank, '\n', sizeof(blank));
	TRY(fd_write_all(fd, blank, sizeof(blank)));
	lseek(fd, -ROOM_FOR_CA, SEEK_CUR);
	return fd_take(&fd);
}

void trust_set_variables(struct arena *arena, struct oci_process *process)
{
	FOREACH_IN_TABLE (variable, variables)
		*LIST_APPEND(arena, process->env) =
			arena_printf(arena, "%s" TRUST_INSIDE BUNDLE, *variable);
	if (!environment_value(process->env, "APT_CONFIG="))
		*LIST_APPEND(arena, process->env) = "APT_CONFIG=" TRUST_INSIDE APT_SETTINGS;
}
