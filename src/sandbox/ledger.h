/*
 * What files looked like when they were last examined, kept between runs so that a start need not
 * examine them again. A stamp is a number that changes when its file does.
 */
#pragma once

#include <sys/stat.h>

#include "base/fd.h"
#include "base/text.h"

enum {
	STAMP_ABSENT,
	STAMP_UNSURE /* equals no file's stamp */
};

/* By the time of modification, which a copy keeps and a new link leaves alone. */
uint64_t stamp_of_content(const struct stat *info);

/* By the time of change, which nobody can set. It follows a final link unless `flags` forbid it. */
uint64_t stamp_of_path(int dir, const char *path, int flags);

/* The same, but STAMP_UNSURE while the clock has not ticked since: a change now would not show. */
uint64_t stamp_to_keep(int dir, const char *path, int flags);

/* Stays the same for a file's life, and differs for one that has got its inode number since. */
uint64_t stamp_of_identity(int dir, const char *path);

/* Adds `text` to a hash that starts as 0. It tells inputs apart, and is no defence. */
uint64_t hash_text(uint64_t hash, const char *text);
uint64_t hash_texts(uint64_t hash, string_list texts);

struct ledger_entry {
	const char *path;
	uint64_t stamps[2];
};
typedef LIST(struct ledger_entry) ledger;

/* One that is missing or cut short is empty. */
ledger ledger_load(struct arena *arena, int dir, const char *name);

/* Writes only if the file says something else. */
[[nodiscard]] int ledger_save(int dir, const char *name, ledger entries);

typedef bool ledger_filter(const char *path);

/*
 * Gives STAMP_UNSURE to each path whose first stamp is out of date, and returns whether there was
 * one. It passes over those for which `except` is true, unless that is nullptr.
 */
bool ledger_mark_stale(int dir, ledger entries, ledger_filter *except);

/* By depth and then by name. Of the entries for one path, one is left. */
void ledger_sort(ledger *entries);

/* In a sorted ledger. nullptr if it is not there. */
struct ledger_entry *ledger_find(ledger entries, const char *path);
