/*
 * Keeps the small files of the two git directories in step. A ledger has both sides' stamps from
 * when a file was last the same on both, which tells on which side it has changed since.
 *
 * Git replaces a ref by renaming, so the refs are only looked at if one of their directories has
 * changed. Those directories are the sentinels.
 */

#include "base/error.h"
#include "base/log.h"
#include "sandbox/files.h"
#include "sandbox/git_parts.h"
#include "sandbox/git_transfer.h"
#include "sandbox/words.h"

#define SENTINELS "mirror-sentinels"
#define HIDDEN "mirror-hidden"

enum {
	MAX_DEPTH = 32
};

/* Those of a work tree, which are always looked at. Upper-case ones are states of a merge. */
static const char *const single_files[] = {
	"HEAD",       "index",     "logs/HEAD",  "ORIG_HEAD",        "FETCH_HEAD",
	"MERGE_HEAD", "MERGE_MSG", "MERGE_MODE", "CHERRY_PICK_HEAD", "REVERT_HEAD",
};

/* Files and directories that work trees share. */
static const char *const shared_parts[] = {
	"packed-refs", "shallow", "refs", "logs/refs", "hooks", "info/attributes",
};

static const char never_mirrored[] = "*.sample */.* refs/bisect refs/worktree refs/rewritten";

struct set {
	const char *name;
	int roots[2];
	ledger files; /* with the stamps of when each was last in step */
	ledger now;   /* the same files, as they are */
};

struct round {
	const struct git *git;
	struct arena *arena;
	enum git_moment moment;
	bool alone;
	bool unfinished;  /* something is left for the next round */
	bool keeps_loose; /* the sandbox's packed-refs has not reached the host */
	bool host_has_packed;
	ledger sentinels;
};

/* A sentinel's stamps are its stamp and its side. */
static void add_sentinel(struct round *round, const struct set *set, enum side side,
                         const char *path)
{
	*LIST_APPEND(round->arena, round->sentinels) = (struct ledger_entry){
		path, { stamp_to_keep(set->roots[side], path, AT_SYMLINK_NOFOLLOW), side }
	};
}

static bool sentinels_are_quiet(const struct round *round, const struct set *set)
{
	const ledger sentinels = ledger_load(round->arena, round->git->store_fd, SENTINELS);

	FOREACH (sentinel, sentinels)
		if (stamp_of_path(set->roots[sentinel->stamps[1] == OWN], sentinel->path,
		                  AT_SYMLINK_NOFOLLOW) != sentinel->stamps[0])
			return false;
	return sentinels.count > 0;
}

static void add_file(struct round *round, struct set *set, const char *path)
{
	*LIST_APPEND(round->arena, set->now) = (struct ledger_entry){ path };
}

static void collect(struct round *round, struct set *set, enum side side, const char *directory,
                    int depth)
{
	autoclosedir DIR *stream = nullptr;
	const struct dirent *entry;

	add_sentinel(round, set, side, directory);
	stream = files_list(set->roots[side], directory);
	while (stream && (entry = dir_next(stream))) {
		const char *path = path_join(round->arena, directory, entry->d_name);

		if (words_match("*.lock", path)) {
			if (side == OWN && round->alone)
				unlinkat(dirfd(stream), entry->d_name, 0);
		} else if (words_match(never_mirrored, path)) {
			continue;
		} else if (files_type(stream, entry) != DT_DIR) {
			add_file(round, set, path);
			/* An editor may write a hook in place. */
			if (text_after(path, "hooks/"))
				add_sentinel(round, set, side, path);
		} else if (depth < MAX_DEPTH) {
			collect(round, set, side, path, depth + 1);
		}
	}
}

/* Adds the files that are on record, and takes everyone's stamps. */
static void examine(struct round *round, struct set *set)
{
	ledger known = ledger_load(round->arena, round->git->store_fd, set->name);

	FOREACH (entry, known)
		add_file(round, set, entry->path);
	ledger_sort(&set->now);
	FOREACH (entry, set->now) {
		const struct ledger_entry *old = ledger_find(known, entry->path);

		*LIST_APPEND(round->arena, set->files) = old ? *old : *entry;
		for (enum side side = HOST; side <= OWN; side++)
			entry->stamps[side] = git_stamp(set->roots[side], entry->path);
	}
}

static bool have_same_text(const struct round *round, const struct set *set, const char *path)
{
	struct buffer host, own;

	return files_read(round->arena, set->roots[HOST], path, &host) == 0 &&
	       files_read(round->arena, set->roots[OWN], path, &own) == 0 &&
	       streq(host.data, own.data);
}

/* For a loose ref that the sandbox has written. */
static int choose_ref(const struct round *round, const struct set *set,
                      const struct ledger_entry *now, bool contested)
{
	struct buffer own;

	if (!contested && !round->host_has_packed)
		return OWN;
	TRY(files_read(round->arena, set->roots[OWN], now->path, &own));
	if (now->stamps[HOST] == STAMP_ABSENT) {
		if (!git_would_lose_packed(round->git, now->path, own.data))
			return OWN;
	} else if (!contested) {
		return OWN;
	} else if (have_same_text(round, set, now->path)) {
		return HOST;
	} else if (round->moment == GIT_MEANWHILE) {
		return -EAGAIN;
	}
	TRY(git_rescue(round->git, now->path, own.data));
	return HOST;
}

/* Returns the side whose file is to count, or -EAGAIN if that has to wait. */
static int choose(struct round *round, const struct set *set, const struct ledger_entry *old,
                  const struct ledger_entry *now)
{
	const char *path = now->path;
	const bool contested = now->stamps[HOST] != old->stamps[HOST];
	const bool removed = now->stamps[OWN] == STAMP_ABSENT;
	const bool is_loose = text_after(path, "refs/");

	round->host_has_packed |= contested && streq(path, "packed-refs");
	if (now->stamps[OWN] == old->stamps[OWN] || git_is_inward_only(path))
		return HOST;
	if (round->git->holds_back)
		return -EAGAIN;
	/* It may be the start of an `rm -r`, which is not to take the host's branches with it. */
	if (removed && round->moment == GIT_MEANWHILE && !words_match("*_HEAD MERGE_*", path))
		return -EAGAIN;
	if (removed && (contested || streq(path, "HEAD") || (is_loose && round->keeps_loose)))
		return HOST;
	if (is_loose && !removed)
		return choose_ref(round, set, now, contested);
	if (!contested)
		return OWN;
	if (streq(path, "packed-refs")) {
		round->keeps_loose = true;
		TRY(round->moment == GIT_MEANWHILE ? -EAGAIN : git_rescue_packed(round->git));
		return HOST;
	}
	if (round->moment == GIT_AT_START || text_after(path, "logs/"))
		return HOST;
	/* On either side, an index is rewritten by a mere `git status`. */
	return streq(path, "index") && git_index_is_as_given(round->git, set->roots[OWN]) ? HOST
	                                                                                  : OWN;
}

static void settle(struct round *round, const struct set *set, struct ledger_entry *old,
                   struct ledger_entry *now)
{
	const int from = choose(round, set, old, now);
	int result = from < 0 ? from : git_transfer(round->git, set->roots, now, (enum side)from);

	if (result < 0 && from != -EAGAIN && round->moment == GIT_AT_END)
		log_warning("git: %s was not kept%s: %s", now->path,
		            result == -EAGAIN ? " yet" : "", error_text());
	round->keeps_loose |= result < 0 && streq(now->path, "packed-refs");
	if (result == -EINVAL && round->moment != GIT_MEANWHILE)
		result = git_transfer(round->git, set->roots, now, HOST);
	if (result == 0)
		*old = *now;
	else
		round->unfinished = true;
}

static bool has_changed(const struct set *set, size_t i, enum side side)
{
	return set->files.items[i].stamps[side] != set->now.items[i].stamps[side];
}

/* packed-refs sorts ahead of the loose refs. Of those, the removed ones make room for others. */
static int settle_set(struct round *round, struct set *set)
{
	ledger kept = {};
	bool any = false;

	for (int pass = 0; pass < 2; pass++)
		for (size_t i = 0; i < set->now.count; i++) {
			struct ledger_entry *now = &set->now.items[i];
			const enum side side = has_changed(set, i, OWN) ? OWN : HOST;
			const bool early =
				!strchr(now->path, '/') || now->stamps[side] == STAMP_ABSENT;

			if (!has_changed(set, i, side) || early != (pass == 0))
				continue;
			settle(round, set, &set->files.items[i], now);
			any = true;
		}
	FOREACH (entry, set->files)
		if (entry->stamps[HOST] != STAMP_ABSENT || entry->stamps[OWN] != STAMP_ABSENT)
			*LIST_APPEND(round->arena, kept) = *entry;
	return any ? ledger_save(round->git->store_fd, set->name, kept) : 0;
}

static void examine_all(struct round *round, struct set *shared, struct set *single)
{
	const struct git *git = round->git;

	*shared = (struct set){ "mirror-shared", { git->common, git->own } };
	*single = (struct set){ "mirror-single", { git->dir, git->own } };
	FOREACH_IN_TABLE (path, single_files)
		add_file(round, single, *path);
	examine(round, single);
	if (sentinels_are_quiet(round, shared))
		return;
	for (enum side side = HOST; side <= OWN; side++)
		FOREACH_IN_TABLE (part, shared_parts) {
			add_file(round, shared, *part);
			collect(round, shared, side, *part, 0);
		}
	examine(round, shared);
}

static bool sandbox_has_changed(const struct set *set)
{
	for (size_t i = 0; i < set->now.count; i++)
		if (has_changed(set, i, OWN))
			return true;
	return false;
}

/* A git that was killed has left them. */
static void remove_locks(const struct git *git)
{
	autoclosedir DIR *stream = files_list(git->own, "");
	const struct dirent *entry;

	while (stream && (entry = dir_next(stream)))
		if (words_match("*.lock", entry->d_name))
			unlinkat(git->own, entry->d_name, 0);
}

/* When other files are hidden than last time, the index has to come in again. */
static int mark_index_anew(struct round *round, struct set *single)
{
	const struct git *git = round->git;
	const ledger last = ledger_load(round->arena, git->store_fd, HIDDEN);
	struct ledger_entry key = { "", { hash_texts(0, git->hidden) } };
	struct ledger_entry *index = ledger_find(single->files, "index");

	if (last.count > 0 && last.items->stamps[0] == key.stamps[0])
		return 0;
	index->stamps[HOST] = STAMP_UNSURE;
	TRY(settle_set(round, single));
	return ledger_save(git->store_fd, HIDDEN, (ledger){ &key, 1 });
}

int git_mirror(const struct git *git, enum git_moment moment, bool alone)
{
	struct round round = { git, git->project->arena, moment, alone };
	struct set shared, single;

	if (alone && moment == GIT_AT_START)
		remove_locks(git);
	examine_all(&round, &shared, &single);
	/* What is held back will be compared with the host's refs as they were when it was made. */
	if (git->holds_back && sandbox_has_changed(&shared))
		return 0;
	/* After the refs were examined, so that none arrives ahead of its objects. */
	if (!git->holds_back && (sandbox_has_changed(&shared) || sandbox_has_changed(&single)))
		TRY(git_send_objects(git, false));
	TRY(settle_set(&round, &shared));
	if (shared.now.count > 0)
		TRY(ledger_save(git->store_fd, SENTINELS,
		                round.unfinished ? (ledger){} : round.sentinels));
	TRY(settle_set(&round, &single));
	return moment == GIT_AT_START ? mark_index_anew(&round, &single) : 0;
}

int git_mirror_forget(const struct git *git)
{
	static const char *const names[] = { SENTINELS, "mirror-shared", "mirror-single" };

	FOREACH_IN_TABLE (name, names)
		TRY(files_remove(git->store_fd, *name));
	return 0;
}

string_list git_held(const struct git *git)
{
	struct round round = { git, git->project->arena };
	string_list paths = {};
	struct set sets[2];

	if (git->own < 0)
		return paths;
	examine_all(&round, &sets[0], &sets[1]);
	FOREACH_IN_TABLE (set, sets)
		for (size_t i = 0; i < set->now.count; i++) {
			const char *path = set->now.items[i].path;

			if (has_changed(set, i, OWN) &&
			    (git_is_ref(path) || streq(path, "packed-refs")))
				*LIST_APPEND(round.arena, paths) = path;
		}
	return paths;
}

int git_check_held(const struct git *git)
{
	struct round round = { git, git->project->arena };
	struct set shared, single;

	if (git->own < 0)
		return 0;
	examine_all(&round, &shared, &single);
	for (size_t i = 0; i < single.now.count; i++) {
		const char *path = single.now.items[i].path;

		if (!has_changed(&single, i, HOST) || !has_changed(&single, i, OWN))
			continue;
		if ((streq(path, "HEAD") && !have_same_text(&round, &single, path)) ||
		    (streq(path, "index") && !git_index_is_as_given(git, git->dir) &&
		     !git_index_is_as_given(git, git->own)))
			return fail(EBUSY,
			            "git's %s has changed outside too, so nothing was applied: "
			            "take what you want from --diff",
			            path);
	}
	return 0;
}
