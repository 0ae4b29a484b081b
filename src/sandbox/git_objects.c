/* Objects never change, so they only have to be added. The sandbox cannot replace or remove one. */
#include "base/error.h"
#include "sandbox/files.h"
#include "sandbox/git_parts.h"
#include "sandbox/words.h"

static bool is_hex(const char *name, size_t least, size_t most)
{
	const size_t length = strspn(name, "0123456789abcdef");

	return !name[length] && length >= least && length <= most;
}

static int send_file(const struct git *git, const char *path)
{
	autoclose int from = -1, parent = -1;
	struct stat info;
	const char *name;

	if (faccessat(git->common, path, F_OK, AT_SYMLINK_NOFOLLOW) == 0)
		return 0;
	from = files_open(git->own, path, &info);
	if (from == -ENOENT || from == -ELOOP || from == -EINVAL)
		return 0; /* packed meanwhile, or no object */
	TRY(from);
	TRY(parent = files_parent(git->common, path, true, &name));
	return files_install(from, parent, name, 0444);
}

/* The sandbox's index of a pack could give its content any object's name, so git makes another. */
static int send_pack(const struct git *git, const char *index)
{
	struct arena *arena = git->project->arena;
	const int stem = (int)(strlen(index) - strlen("idx"));
	const char *pack = arena_printf(arena, "%.*spack", stem, index);
	const char *sent = path_join(arena, git->project->git_common, pack);

	if (faccessat(git->common, index, F_OK, AT_SYMLINK_NOFOLLOW) == 0)
		return 0;
	TRY(send_file(git, pack));
	TRY(send_file(git, arena_printf(arena, "%.*spromisor", stem, index)));
	if (access(sent, F_OK) < 0 ||
	    git_run(git, nullptr, (const char *[]){ "index-pack", sent, nullptr }, nullptr,
	            nullptr) == 0)
		return 0;
	unlink(sent);
	return fail_within(-EIO, "%s/git/%s", git->store, pack);
}

/* `levels` of directories with two-digit names lie above the files. Returns if it held anything. */
static int send_directory(const struct git *git, const char *directory, int levels)
{
	autoclosedir DIR *stream = files_list(git->own, directory);
	const struct dirent *entry;
	bool any = false;

	while (stream && (entry = dir_next(stream))) {
		const char *name = entry->d_name;
		autofree char *path = xasprintf("%s/%s", directory, name);

		any |= !streq(name, "info");
		if (levels > 0 && (is_hex(name, 2, 2) || streq(path, "objects/pack")))
			TRY(send_directory(git, path, levels - 1));
		else if (streq(directory, "objects/pack") && words_match("pack-*.idx", name))
			TRY(send_pack(git, path));
		else if (levels == 0 && is_hex(name, 38, 64))
			TRY(send_file(git, path));
	}
	return any;
}

static int clear_objects(const struct git *git)
{
	autoclosedir DIR *stream = files_list(git->own, "objects");
	const struct dirent *entry;

	while (stream && (entry = dir_next(stream)))
		if (!streq(entry->d_name, "info"))
			TRY(files_remove(dirfd(stream), entry->d_name));
	return 0;
}

int git_send_objects(const struct git *git, bool clear)
{
	int any;

	TRY(send_directory(git, "lfs/objects", 2));
	TRY(any = send_directory(git, "objects", 1));
	return any && clear ? clear_objects(git) : 0;
}
