/* A bundle's config.json, and the compiler of its seccomp profile. */
#include <assert.h>

#include "../unit/bpf.h"
#include "base/beneath.h"
#include "fuzz.h"

static bool is_clean(struct arena *arena, const char *path)
{
	return streq(path, path_clean(arena, path));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	autoarena struct arena arena = {};
	struct oci_config config = {};
	bpf_program program;

	if (!fuzz_parse(&arena, &oci_config_schema, data, size, &config))
		return 0;
	fuzz_check_process(config.process);
	fuzz_check_resources(&arena, &config.os.resources);
	FOREACH (mount, config.mounts)
		assert(is_clean(&arena, mount->destination));
	FOREACH (device, config.os.devices)
		assert(is_clean(&arena, device->path));
	FOREACH (entry, config.os.sysctl)
		assert(text_after(entry->key, "sys/") && !text_has_word(entry->key, "/", ".."));
	if (config.os.seccomp && filter_compile(&arena, config.os.seccomp, &program) == 0)
		bpf_check(program);
	return 0;
}
