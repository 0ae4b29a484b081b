#include "policy/stored.h"

#include "base/error.h"

int stored_policy_load(struct arena *arena, const struct container *container, struct policy *out)
{
	struct buffer text;
	int result = file_read(arena, container->dir, POLICY_FILE, JSON_MAX_SIZE, &text);

	if (result == 0)
		result = policy_decode(arena, text, out);
	return result < 0 ? fail_within(-EINVAL, "%s", container->directory) : 0;
}

int policy_load_profile(struct arena *arena, const struct policy *policy,
                        const struct container *stored, const struct oci_seccomp **out)
{
	struct oci_seccomp *profile;
	const char *path = stored ? PROFILE_FILE : policy->seccomp;
	struct buffer text;

	*out = nullptr;
	if (!policy->seccomp)
		return 0;
	if (!stored && path[0] != '/')
		path = arena_printf(arena, PKGDATADIR "/seccomp/%s.json", path);
	profile = arena_alloc(arena, 1, sizeof(*profile));
	if (file_read(arena, stored ? stored->dir : AT_FDCWD, path, JSON_MAX_SIZE, &text) < 0 ||
	    schema_parse(arena, &oci_seccomp_schema, path, text, profile) < 0)
		return fail_within(-EINVAL, "the policy's seccomp profile");
	if (profile->notifies)
		return fail(ENOTSUP, "%s: a policy's seccomp profile cannot have a listener", path);
	*out = profile;
	return 0;
}

int stored_policy_save(struct container *container, const struct policy *policy,
                       const struct oci_seccomp *profile)
{
	const struct buffer text = policy_encode(&container->arena, policy);
	int result = file_publish(container->dir, POLICY_FILE, 0600, text.data, text.size);

	if (result == 0 && profile)
		result = file_publish(container->dir, PROFILE_FILE, 0600, profile->source->text,
		                      profile->source->length);
	return result < 0 ? fail_within(result, "%s", container->directory) : 0;
}
