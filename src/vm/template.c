#include "vm/template.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <time.h>

#include "base/beneath.h"
#include "base/error.h"
#include "base/privilege.h"
#include "container/windows.h"
#include "vmm/probe.h"

#define SUFFIX ".template"
constexpr uint64_t MAX_CACHE_SIZE = UINT64_C(512) << 20;
/* The kernel and init, with room to spare. */
constexpr uint64_t BOOTED_SIZE = UINT64_C(48) << 20;

enum {
	LIFETIME_S = 24 * 60 * 60,
	FILE_SYSTEM_SHARE = 4, /* the cache takes a quarter at most */
	PAGE_RECORD_SHARE = 64 /* the guest's kernel writes 64 bytes for each page */
};

/* Not under --root: every engine has its own, and they would each keep the same templates. */
const char *templates_directory(struct arena *arena, const char *choice)
{
	if (choice)
		return streq(choice, TEMPLATES_OFF) ? nullptr : choice;
	return arena_printf(arena, "%s/agentbox-templates",
	                    user_runtime_directory() ? user_runtime_directory() : "/run");
}

int templates_check_reach(struct container *container, const char *choice)
{
	const char *chosen = templates_directory(&container->arena, choice);
	const char *named = chosen ? chosen : templates_directory(&container->arena, nullptr);
	autofree char *real = realpath(named, nullptr);
	const char *directory = real ? real : named;
	const window_list windows = windows_of(container);

	FOREACH (window, windows)
		if (path_is_within(directory, window->source) &&
		    !window_is_read_only(&container->arena, window, directory))
			return fail(EPERM,
			            "%s holds the microVMs' templates, and can only be read-only",
			            window->source);
	return 0;
}

/* Whoever can write there chooses the kernel of every later start. */
static int open_directory(const char *path)
{
	autoclose int dir = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	struct stat info;

	if (dir < 0 || fstat(dir, &info) < 0)
		return fail_errno("open the templates in %s", path);
	if (info.st_uid != geteuid() || (info.st_mode & (S_IWGRP | S_IWOTH)))
		return fail(EPERM, "other users can change the templates in %s", path);
	return fd_take(&dir);
}

/*
 * All that a booted machine depends on. The host's boot id stands for its KVM and microcode, and
 * spares an fsync: no template outlives a crash. A host that is a VM can change its processor.
 */
static int describe(struct arena *arena, const struct machine *machine, const char **summary,
                    const char **key)
{
	const char *const programs[] = { machine->kernel, MACHINE_INIT, MACHINE_VMM };
	autofree char *runtime = text_printable(program_invocation_short_name);
	struct buffer boot_id;

	TRY(file_read(arena, AT_FDCWD, "/proc/sys/kernel/random/boot_id", 64, &boot_id));
	*summary = arena_printf(arena, "%s %" PRIu32 " %" PRIu64, runtime, machine->cpus,
	                        machine->memory);
	*key = arena_printf(arena, "%s\n%s%s\n", *summary, boot_id.data, vmm_processor().text);
	FOREACH_IN_TABLE (program, programs) {
		struct stat info;

		if (stat(*program, &info) < 0)
			return fail_errno("examine %s", *program);
		*key = arena_printf(arena, "%s%ju %ju %jd %jd.%ld\n", *key, (uintmax_t)info.st_dev,
		                    (uintmax_t)info.st_ino, (intmax_t)info.st_size,
		                    (intmax_t)info.st_ctim.tv_sec, info.st_ctim.tv_nsec);
	}
	return 0;
}

/* FNV-1a of the shape alone, so that a stale template is replaced rather than joined. */
static const char *file_name(struct arena *arena, const char *summary, const char *kernel)
{
	uint64_t hash = UINT64_C(0xcbf29ce484222325);

	for (const char *at = arena_printf(arena, "%s %s", summary, kernel); *at; at++)
		hash = (hash ^ (unsigned char)*at) * UINT64_C(0x100000001b3);
	return arena_printf(arena, "%016" PRIx64 SUFFIX, hash);
}

/* A copy has another inode, and any write or truncation moves the time. */
static const char *label_for(struct arena *arena, const char *key, const struct stat *file)
{
	return arena_printf(arena, "%s%ju %jd %jd.%ld\n", key, (uintmax_t)file->st_ino,
	                    (intmax_t)file->st_size, (intmax_t)file->st_mtim.tv_sec,
	                    file->st_mtim.tv_nsec);
}

static bool has_expired(const struct stat *file)
{
	return imaxabs(time(nullptr) - file->st_mtime) > LIFETIME_S;
}

/* Returns a negative number, and sets no error, unless it is a private file with a label. */
static int open_labelled(int dir, const char *name, struct stat *info,
                         char label[VMM_TEMPLATE_LABEL_SIZE])
{
	autoclose int fd = openat(dir, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);

	if (fd < 0 || fstat(fd, info) < 0 || info->st_mode != (S_IFREG | S_IRUSR) ||
	    info->st_uid != geteuid() ||
	    pread(fd, label, VMM_TEMPLATE_LABEL_SIZE, 0) != VMM_TEMPLATE_LABEL_SIZE)
		return -1;
	label[VMM_TEMPLATE_LABEL_SIZE - 1] = '\0';
	return fd_take(&fd);
}

static int open_if_valid(struct arena *arena, int dir, const char *name, const char *key)
{
	char label[VMM_TEMPLATE_LABEL_SIZE];
	struct stat info;
	autoclose int fd = open_labelled(dir, name, &info, label);

	return fd >= 0 && !has_expired(&info) && streq(label, label_for(arena, key, &info))
	               ? fd_take(&fd)
	               : -1;
}

static int oldest_first(const void *a, const void *b)
{
	const time_t first = ((const struct vm_template *)a)->age_s;
	const time_t second = ((const struct vm_template *)b)->age_s;

	return (first < second) - (first > second);
}

static int list(struct arena *arena, int dir, template_list *out)
{
	autoclosedir DIR *stream = dir_open(dir, ".");
	const struct dirent *entry;

	if (!stream)
		return fail_errno("list the templates");
	while ((entry = dir_next(stream))) {
		const char *suffix = strrchr(entry->d_name, '.');
		char label[VMM_TEMPLATE_LABEL_SIZE];
		autoclose int fd = -1;
		struct stat info;

		if (!suffix || !streq(suffix, SUFFIX) ||
		    fstatat(dir, entry->d_name, &info, AT_SYMLINK_NOFOLLOW) < 0)
			continue;
		fd = open_labelled(dir, entry->d_name, &info, label);
		*LIST_APPEND(arena, *out) = (struct vm_template){
			.name = arena_printf(arena, "%s", entry->d_name),
			.summary = fd < 0 ? nullptr
			                  : arena_strndup(arena, label, strcspn(label, "\n")),
			.size = (uint64_t)info.st_blocks * S_BLKSIZE,
			.age_s = time(nullptr) - info.st_mtime,
			.expired = has_expired(&info),
		};
	}
	if (out->count > 0)
		qsort(out->items, out->count, sizeof(*out->items), oldest_first);
	return 0;
}

static int remove_template(int dir, const char *name)
{
	return unlinkat(dir, name, 0) < 0 && errno != ENOENT ? fail_errno("remove %s", name) : 0;
}

static int make_room(struct arena *arena, int dir, uint64_t needed)
{
	template_list templates = {};
	struct statvfs space;
	uint64_t limit, total = needed;

	if (fstatvfs(dir, &space) < 0)
		return fail_errno("examine the templates' file system");
	limit = MIN(MAX_CACHE_SIZE, space.f_blocks * space.f_frsize / FILE_SYSTEM_SHARE);
	if (needed > limit)
		return fail(EFBIG, "it would not fit in the cache of %" PRIu64 " MiB", limit >> 20);
	TRY(list(arena, dir, &templates));
	FOREACH (each, templates)
		total += each->size;
	FOREACH (each, templates)
		if (total > limit || each->expired) {
			TRY(remove_template(dir, each->name));
			total -= each->size;
		}
	if (fstatvfs(dir, &space) == 0 && space.f_bavail * space.f_frsize < needed)
		return fail(ENOSPC, "its file system is full");
	return 0;
}

/* The file has no name until it is whole, so a kill at any point leaves nothing. */
static int build(struct arena *arena, int dir, const char *name, const char *key,
                 const struct machine *machine)
{
	autoclose int file = -1;
	const char *label;
	struct stat info;

	TRY(remove_template(dir, name));
	TRY(make_room(arena, dir, BOOTED_SIZE + machine->memory / PAGE_RECORD_SHARE));
	file = openat(dir, ".", O_TMPFILE | O_RDWR | O_CLOEXEC, S_IRUSR);
	if (file < 0)
		return fail_errno("create its file");
	TRY(machine_save(arena, machine, file));
	if (fstat(file, &info) < 0)
		return fail_errno("examine its file");
	label = label_for(arena, key, &info);
	if (pwrite(file, label, strlen(label), 0) != (ssize_t)strlen(label) ||
	    futimens(file, (struct timespec[]){ info.st_atim, info.st_mtim }) < 0 ||
	    linkat(AT_FDCWD, arena_printf(arena, "/proc/self/fd/%d", file), dir, name,
	           AT_SYMLINK_FOLLOW) < 0)
		return fail_errno("finish its file");
	return 0;
}

static int lock(int dir)
{
	return TEMP_FAILURE_RETRY(flock(dir, LOCK_EX)) < 0 ? fail_errno("lock the templates") : 0;
}

int template_open(struct arena *arena, const char *directory, const struct machine *machine)
{
	const char *summary, *key, *name;
	autoclose int dir = open_directory(directory);
	int fd;

	if (dir == -ENOENT) {
		TRY(dir_make_all(directory, 0700));
		dir = open_directory(directory);
	}
	TRY(dir);
	TRY(describe(arena, machine, &summary, &key));
	name = file_name(arena, summary, machine->kernel);
	if ((fd = open_if_valid(arena, dir, name, key)) >= 0)
		return fd;
	/* Of many first starts, one boots and the rest wait for it. */
	TRY(lock(dir));
	if ((fd = open_if_valid(arena, dir, name, key)) >= 0)
		return fd;
	TRY(build(arena, dir, name, key, machine));
	fd = open_if_valid(arena, dir, name, key);
	return fd < 0 ? fail(EIO, "%s does not keep what is written to it", directory) : fd;
}

int templates_list(struct arena *arena, const char *directory, template_list *out)
{
	autoclose int dir = open_directory(directory);

	if (dir < 0)
		return dir == -ENOENT ? 0 : dir;
	return list(arena, dir, out);
}

int templates_prune(struct arena *arena, const char *directory)
{
	autoclose int dir = open_directory(directory);
	template_list templates = {};

	if (dir < 0)
		return dir == -ENOENT ? 0 : dir;
	TRY(lock(dir));
	TRY(list(arena, dir, &templates));
	FOREACH (each, templates)
		TRY(remove_template(dir, each->name));
	return 0;
}
