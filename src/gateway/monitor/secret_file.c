#include "gateway/monitor/secret_file.h"

#include <ctype.h>
#include <stdio.h>
#include <sys/stat.h>

static int trim(struct buffer text, const char *path, char out[static MAX_SECRET_SIZE + 1])
{
	const char *after_mark = text_after(text.data, "\xef\xbb\xbf");
	const char *start = after_mark ? after_mark : text.data, *end = text.data + text.size;

	while (start < end && isspace((unsigned char)*start))
		start++;
	while (start < end && isspace((unsigned char)end[-1]))
		end--;
	if (start == end)
		return fail(ENODATA, "%s is empty", path);
	for (const char *byte = start; byte < end; byte++)
		if (iscntrl((unsigned char)*byte))
			return fail(EINVAL, "%s must hold one line of UTF-8 text", path);
	snprintf(out, MAX_SECRET_SIZE + 1, "%.*s", (int)(end - start), start);
	return 0;
}

int secret_file_read(const char *path, char out[static MAX_SECRET_SIZE + 1])
{
	autoclose int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
	autoarena struct arena arena = {};
	struct buffer text;
	struct stat info;
	int result;

	if (file < 0 || fstat(file, &info) < 0)
		return fail_errno("open %s", path);
	if (!S_ISREG(info.st_mode))
		return fail(EINVAL, "%s is not a regular file", path);
	if ((result = fd_read_all(&arena, file, MAX_SECRET_SIZE, &text)) < 0)
		return fail_within(result, "%s", path);
	result = trim(text, path, out);
	explicit_bzero(text.data, text.size);
	return result;
}

static const char *pin(struct arena *arena, const char *path)
{
	const int fd = path && text_after(path, "/proc/") ? open(path, O_PATH | O_CLOEXEC) : -1;

	return fd < 0 ? path : arena_printf(arena, "/proc/self/fd/%d", fd);
}

void secret_files_pin(struct arena *arena, struct policy *policy)
{
	struct policy_proxy *proxy;

	FOREACH (secret, policy->secrets)
		secret->file = pin(arena, secret->file);
	if (!policy->network->proxy)
		return;
	proxy = arena_alloc(arena, 1, sizeof(*proxy));
	*proxy = *policy->network->proxy;
	proxy->credentials_file = pin(arena, proxy->credentials_file);
	policy->network->proxy = proxy;
}

int secret_files_check(const struct policy *policy)
{
	const struct policy_proxy *proxy = policy->network->proxy;
	char value[MAX_SECRET_SIZE + 1];

	FOREACH (secret, policy->secrets)
		if (secret_file_read(secret->file, value) < 0)
			return fail_within(-EINVAL, "the secret %s", secret->env);
	if (!proxy || !proxy->credentials_file)
		return 0;
	if (secret_file_read(proxy->credentials_file, value) < 0)
		return fail_within(-EINVAL, "the proxy's credentials");
	if (!strchr(value, ':'))
		return fail(EINVAL, "%s must hold USER:PASSWORD", proxy->credentials_file);
	return 0;
}
