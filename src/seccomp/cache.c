/*
 * A cache entry is the whole key and then the program. The key is all that the program depends
 * on, and is compared byte for byte, so the hash only chooses among a fixed number of slots and
 * the cache cannot grow past them.
 */
#include "seccomp/filter.h"

#include <seccomp.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/log.h"

/* No container can have this id. */
#define CACHE_DIRECTORY ".cache@seccomp"

enum {
	SLOTS = 256,
	MAX_CACHED_PROFILE = 256 << 10
};

struct header {
	char runtime[16];
	uint32_t generator; /* raise it with any change to the programs that filter_compile makes */
	uint32_t architecture;
	struct scmp_version library;
	uint32_t profile_size;
	uint32_t instructions; /* the only member that is not part of the key */
};

static unsigned slot_of(const char *text, size_t size)
{
	uint64_t hash = size;

	for (uint64_t word; size >= sizeof(word); text += sizeof(word), size -= sizeof(word)) {
		memcpy(&word, text, sizeof(word));
		hash = (hash ^ hash >> 29 ^ word) * UINT64_C(0x9e3779b97f4a7c15);
	}
	return (unsigned)(hash >> 40) % SLOTS;
}

static bool look_up(struct arena *arena, int root, const char *path, struct header header,
                    const char *profile, bpf_program *out)
{
	autoclose int fd = openat(root, path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	const size_t prefix = sizeof(header) + header.profile_size;
	struct buffer entry;
	struct stat info;
	size_t size;

	if (fd < 0 || fstat(fd, &info) < 0 || info.st_uid != geteuid() || (info.st_mode & 077) ||
	    fd_read_all(arena, fd, prefix + BPF_MAXINSNS * sizeof(*out->items), &entry) < 0 ||
	    entry.size <= prefix)
		return false;
	size = entry.size - prefix;
	header.instructions = (uint32_t)(size / sizeof(*out->items));
	if (memcmp(entry.data, &header, sizeof(header)) != 0 ||
	    memcmp(entry.data + sizeof(header), profile, header.profile_size) != 0)
		return false;
	/* To the start of the buffer, which is aligned. */
	*out = (bpf_program){ memmove(entry.data, entry.data + prefix, size), header.instructions };
	return true;
}

static int store(int root, const char *path, struct header header, const char *profile,
                 bpf_program program)
{
	const size_t code_size = program.count * sizeof(*program.items);
	const size_t size = sizeof(header) + header.profile_size + code_size;
	autofree char *entry = allocated(malloc(size));

	header.instructions = (uint32_t)program.count;
	memcpy(mempcpy(mempcpy(entry, &header, sizeof(header)), profile, header.profile_size),
	       program.items, code_size);
	if (mkdirat(root, CACHE_DIRECTORY, 0700) < 0 && errno != EEXIST)
		return fail_errno("create " CACHE_DIRECTORY);
	return file_publish(root, path, 0600, entry, size);
}

int filter_compile_cached(struct arena *arena, int root, const struct oci_seccomp *profile,
                          bpf_program *out)
{
	const struct json *source = profile->source;
	const struct header header = {
		.runtime = PACKAGE_VERSION,
		.generator = 3,
		.architecture = seccomp_arch_native(),
		.library = *seccomp_version(),
		.profile_size = source->length,
	};
	char path[sizeof(CACHE_DIRECTORY "/ff")];

	(void)snprintf(path, sizeof(path), CACHE_DIRECTORY "/%02x",
	               slot_of(source->text, source->length) & 0xff);
	if (look_up(arena, root, path, header, source->text, out))
		return 0;
	if (filter_compile(arena, profile, out) < 0)
		return fail_within(-EINVAL, "linux.seccomp");
	if (source->length <= MAX_CACHED_PROFILE &&
	    store(root, path, header, source->text, *out) < 0)
		log_debug("the seccomp filter was not cached: %s", error_text());
	return 0;
}
