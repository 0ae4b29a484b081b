/* On disk an entry is its stamps, its path and a NUL. */
#include "sandbox/ledger.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <time.h>

enum {
	MAX_LEDGER_SIZE = 1 << 30,
	MAX_THREADS = 8,
	ENTRIES_PER_THREAD = 512, /* fewer are done before a thread has started */
	BATCH = 64,
	STAMPS_SIZE = sizeof(((struct ledger_entry *)nullptr)->stamps)
};

static uint64_t mix(uint64_t hash, uint64_t word)
{
	hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
	return hash ^ hash >> 29;
}

uint64_t hash_text(uint64_t hash, const char *text)
{
	do
		hash = mix(hash + 1, (unsigned char)*text);
	while (*text++);
	return hash;
}

uint64_t hash_texts(uint64_t hash, string_list texts)
{
	FOREACH (text, texts)
		hash = hash_text(hash, *text);
	return mix(hash, texts.count);
}

static uint64_t stamp_at(const struct stat *info, struct timespec time)
{
	const uint64_t words[] = { info->st_ino, (uint64_t)info->st_size, info->st_mode,
		                   (uint64_t)time.tv_sec, (uint64_t)time.tv_nsec };
	uint64_t hash = 0;

	FOREACH_IN_TABLE (word, words)
		hash = mix(hash, *word);
	return hash | 2; /* neither of the special values */
}

uint64_t stamp_of_content(const struct stat *info)
{
	return stamp_at(info, info->st_mtim);
}

uint64_t stamp_of_path(int dir, const char *path, int flags)
{
	struct stat info;

	return fstatat(dir, path, &info, flags | AT_EMPTY_PATH) < 0 ? STAMP_ABSENT
	                                                            : stamp_at(&info, info.st_ctim);
}

uint64_t stamp_to_keep(int dir, const char *path, int flags)
{
	struct timespec now;
	struct stat info;

	clock_gettime(CLOCK_REALTIME_COARSE, &now);
	if (fstatat(dir, path, &info, flags | AT_EMPTY_PATH) < 0)
		return STAMP_ABSENT;
	/* No nanoseconds: the file system counts whole seconds. */
	if (info.st_ctim.tv_sec == now.tv_sec &&
	    (info.st_ctim.tv_nsec >= now.tv_nsec || info.st_ctim.tv_nsec == 0))
		return STAMP_UNSURE;
	return stamp_at(&info, info.st_ctim);
}

uint64_t stamp_of_identity(int dir, const char *path)
{
	struct statx info;
	uint64_t hash;

	if (statx(dir, path, AT_SYMLINK_NOFOLLOW, STATX_INO | STATX_BTIME, &info) < 0)
		return STAMP_ABSENT;
	hash = mix(0, info.stx_ino);
	if (info.stx_mask & STATX_BTIME)
		hash = mix(mix(hash, (uint64_t)info.stx_btime.tv_sec), info.stx_btime.tv_nsec);
	return hash | 2;
}

struct check {
	int dir;
	ledger entries;
	ledger_filter *except;
	atomic_size_t next;
	atomic_bool any_stale;
};

static void *check_batches(void *context)
{
	struct check *check = context;
	const size_t count = check->entries.count;

	for (size_t first; (first = atomic_fetch_add(&check->next, BATCH)) < count;)
		for (size_t i = first; i < first + BATCH && i < count; i++) {
			struct ledger_entry *entry = &check->entries.items[i];

			if (check->except && check->except(entry->path))
				continue;
			if (stamp_of_path(check->dir, entry->path, AT_SYMLINK_NOFOLLOW) !=
			    entry->stamps[0]) {
				entry->stamps[0] = STAMP_UNSURE;
				check->any_stale = true;
			}
		}
	return nullptr;
}

bool ledger_mark_stale(int dir, ledger entries, ledger_filter *except)
{
	struct check check = { dir, entries, except };
	pthread_t helpers[MAX_THREADS - 1];
	size_t wanted = entries.count / ENTRIES_PER_THREAD, started = 0;
	cpu_set_t cpus;

	if (wanted > 1 && sched_getaffinity(0, sizeof(cpus), &cpus) == 0 &&
	    wanted > (size_t)CPU_COUNT(&cpus))
		wanted = (size_t)CPU_COUNT(&cpus);
	while (started + 1 < wanted && started < ARRAY_SIZE(helpers) &&
	       pthread_create(&helpers[started], nullptr, check_batches, &check) == 0)
		started++;
	check_batches(&check);
	while (started > 0)
		pthread_join(helpers[--started], nullptr);
	return check.any_stale;
}

ledger ledger_load(struct arena *arena, int dir, const char *name)
{
	ledger entries = {};
	struct buffer file;

	if (file_read(arena, dir, name, MAX_LEDGER_SIZE, &file) < 0)
		return entries;
	for (size_t at = 0; at < file.size; at++) {
		struct ledger_entry *entry = LIST_APPEND(arena, entries);

		if (file.size - at <= STAMPS_SIZE)
			return (ledger){};
		memcpy(entry->stamps, file.data + at, STAMPS_SIZE);
		entry->path = file.data + at + STAMPS_SIZE;
		at += STAMPS_SIZE + strlen(entry->path);
		if (at == file.size)
			return (ledger){};
	}
	return entries;
}

int ledger_save(int dir, const char *name, ledger entries)
{
	autoarena struct arena arena = {};
	struct buffer present;
	size_t size = 0;
	char *data, *end;

	FOREACH (entry, entries)
		size += STAMPS_SIZE + strlen(entry->path) + 1;
	end = data = arena_alloc(&arena, size + 1, 1);
	FOREACH (entry, entries)
		end = stpcpy(mempcpy(end, entry->stamps, STAMPS_SIZE), entry->path) + 1;
	if (file_read(&arena, dir, name, size, &present) == 0 && present.size == size &&
	    memcmp(present.data, data, size) == 0)
		return 0;
	return file_publish(dir, name, 0600, data, size);
}

static int depth_of(const char *path)
{
	int depth = 0;

	for (; (path = strchr(path, '/')); path++)
		depth++;
	return depth;
}

static int compare(const void *left, const void *right)
{
	const struct ledger_entry *a = left, *b = right;
	const int deeper = depth_of(a->path) - depth_of(b->path);

	return deeper != 0 ? deeper : strcmp(a->path, b->path);
}

void ledger_sort(ledger *entries)
{
	size_t kept = 0;

	if (entries->count == 0)
		return;
	qsort(entries->items, entries->count, sizeof(*entries->items), compare);
	FOREACH (entry, *entries)
		if (kept == 0 || !streq(entries->items[kept - 1].path, entry->path))
			entries->items[kept++] = *entry;
	entries->count = kept;
}

struct ledger_entry *ledger_find(ledger entries, const char *path)
{
	const struct ledger_entry key = { path };

	return entries.count == 0
	               ? nullptr
	               : bsearch(&key, entries.items, entries.count, sizeof(key), compare);
}
