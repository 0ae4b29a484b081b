/* The pending changes as a patch in git's format. diff(1) makes the hunks. */
#include <stdio.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/error.h"
#include "base/spawn.h"
#include "sandbox/discard.h"

static unsigned git_mode(mode_t mode)
{
	if (S_ISLNK(mode))
		return S_IFLNK;
	return S_IFREG | (mode & S_IXUSR ? 0755 : 0644);
}

/* `side` is "a" or "b". Git quotes a name with unusual characters as C would. */
static const char *label(struct arena *arena, const char *side, const char *path)
{
	char *quoted = arena_alloc(arena, 4 * strlen(path) + sizeof("\"a/\""), 1);
	char *end = quoted + sprintf(quoted, "\"%s/", side);
	bool plain = true;

	for (const unsigned char *letter = (const unsigned char *)path; *letter; letter++) {
		const bool unusual = *letter < ' ' || *letter > '~' || strchr("\"\\", *letter);

		end += sprintf(end, unusual ? "\\%03o" : "%c", *letter);
		plain &= !unusual && *letter != ' ';
	}
	if (!plain)
		*end = '"';
	return quoted + plain;
}

static int run_diff(const char *const *argv, int before, int after, int output)
{
	int fds[] = { before, output, STDERR_FILENO, after };
	int status;
	const pid_t pid = fork();

	if (pid == 0) {
		if (fd_arrange(fds, ARRAY_SIZE(fds)) == 0)
			execve(argv[0], (char *const *)argv, (char *const[]){ nullptr });
		_exit(127);
	}
	if (pid < 0 || TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) < 0)
		return fail_errno("run diff");
	return exit_code_of(status) > 1 ? fail(EIO, "diff: exit status %d", exit_code_of(status))
	                                : 0;
}

/* On a terminal, an escape sequence in a file could keep a change from the reader's eyes. */
static void print_hunks(struct buffer hunks)
{
	if (!isatty(STDOUT_FILENO)) {
		(void)fwrite(hunks.data, 1, hunks.size, stdout);
		return;
	}
	for (const char *at = hunks.data; at < hunks.data + hunks.size; at++) {
		autofree char *piece = allocated(strndup(at, strcspn(at, "\t\n")));
		autofree char *printable = text_printable(piece);

		at += strlen(piece);
		printf("%s%.1s", printable, at);
	}
}

static int print_change(const struct discard *discard, const char *program,
                        const struct change *change)
{
	autoarena struct arena arena = {};
	const char *a = label(&arena, "a", change->path), *b = label(&arena, "b", change->path);
	autoclose int before = discard_open_content(discard->top, change->path, change->before);
	autoclose int after = discard_open_content(discard->upper, change->path, change->after);
	autoclose int output = fd_in_memory(nullptr, 0);
	struct buffer hunks;

	TRY(before);
	TRY(after);
	TRY(output);
	TRY(run_diff((const char *[]){ program, "-u", "--label", change->before ? a : "/dev/null",
	                               "--label", change->after ? b : "/dev/null", "-", "/dev/fd/3",
	                               nullptr },
	             before, after, output));
	lseek(output, 0, SEEK_SET);
	TRY(fd_read_all(&arena, output, SIZE_MAX, &hunks));
	printf("diff --git %s %s\n", a, b);
	if (!change->before)
		printf("new file mode %o\n", git_mode(change->after));
	else if (!change->after)
		printf("deleted file mode %o\n", git_mode(change->before));
	else if (change->before != change->after)
		printf("old mode %o\nnew mode %o\n", git_mode(change->before),
		       git_mode(change->after));
	print_hunks(hunks);
	return 0;
}

int discard_print(const struct discard *discard, change_list changes)
{
	const char *program = project_find_program(discard->project, "diff");

	if (!program)
		return fail(ENOENT, "--diff needs the program diff");
	FOREACH (change, changes)
		if (!S_ISDIR(change->before) && !S_ISDIR(change->after))
			TRY(print_change(discard, program, change));
	return 0;
}
