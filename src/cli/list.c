/*
 * Nearly all the time goes to the kernel's answers about each container. So a long list is shared
 * out among the CPUs, and each process leaves its cells in a memory file, a NUL after each.
 */
#include <sched.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/wait.h>

#include "base/error.h"
#include "base/log.h"
#include "base/passwd.h"
#include "cli/flags.h"
#include "cli/state.h"
#include "container/scheduling.h"

struct list_flags {
	const char *format;
	bool quiet;
};

enum {
	COLUMNS = 6,
	MIN_WIDTH = 12,
	GAP = 3,
	MIN_SHARE = 32, /* containers; fewer are not worth a fork */
	MAX_SHARES = 8,
};

struct listing {
	struct arena *arena;
	const char *root_path;
	bool json; /* then a container has one cell, its object */
	struct buffer passwd;
	int root, proc; /* opened for the first container, and lent to the others */
};

struct share {
	FILE *cells;
	pid_t worker; /* or -1 if the caller has done it */
};

static const char *user_name(const struct listing *listing, uint32_t uid)
{
	const char *name = passwd_field(listing->arena, listing->passwd, uid, PASSWD_NAME);

	return name ? name : arena_printf(listing->arena, "#%u", uid);
}

static int put_object(const struct listing *listing, struct container *container, FILE *cells)
{
	autojson struct json_writer *out = json_writer_new(JSON_COMPACT);
	struct oci_state state;
	const char *line;

	TRY(container_state(container, &state));
	state_write(out, container, &state, user_name(listing, container->record.owner));
	line = json_writer_finish(out);
	(void)fprintf(cells, "%.*s%c", (int)strlen(line) - 1, line, 0);
	return 0;
}

static int put_row(const struct listing *listing, struct container *container, FILE *cells)
{
	const struct record *record = &container->record;
	const int status = container_status(container);

	TRY(status);
	(void)fprintf(cells, "%s%c%d%c%s%c%s%c%s%c%s%c", container->id, 0,
	              status == OCI_STOPPED ? 0 : record->pid, 0,
	              oci_status_name((enum oci_status)status), 0, record->bundle, 0,
	              record->created, 0, user_name(listing, record->owner), 0);
	return 0;
}

static void describe(struct listing *listing, const char *id, FILE *cells)
{
	autocontainer struct container container = CONTAINER_INIT;
	int result;

	container.root = listing->root;
	container.proc = listing->proc;
	result = container_open(&container, listing->root_path, id);
	if (result == 0)
		result = (listing->json ? put_object : put_row)(listing, &container, cells);
	if (result < 0 && result != -ENOENT && result != -ENOTDIR)
		log_warning("%s", error_text());
	listing->root = fd_take(&container.root);
	listing->proc = fd_take(&container.proc);
}

/* Without `in_child`, or if there is no process to be had, the caller does the work. */
static int begin_share(struct listing *listing, string_list ids, bool in_child, struct share *out)
{
	const int fd = fd_in_memory(nullptr, 0);

	TRY(fd);
	out->cells = allocated(fdopen(fd, "w"));
	out->worker = in_child ? fork() : -1;
	if (out->worker > 0) {
		scheduling_send_elsewhere(out->worker);
		return 0;
	}
	FOREACH (id, ids)
		describe(listing, *id, out->cells);
	if (out->worker == 0)
		_exit(fflush(out->cells) != 0 || ferror(out->cells));
	return 0;
}

static int finish_share(struct arena *arena, const struct share *share, string_list *cells)
{
	struct buffer text;
	int status = 0;

	if (share->worker > 0 && TEMP_FAILURE_RETRY(waitpid(share->worker, &status, 0)) < 0)
		return fail_errno("wait");
	if (status != 0 || fflush(share->cells) != 0 || ferror(share->cells))
		return fail(EIO,
		            "part of the list is lost: out of memory, or a process was killed");
	lseek(fileno(share->cells), 0, SEEK_SET);
	TRY(fd_read_all(arena, fileno(share->cells), SIZE_MAX, &text));
	for (const char *cell = text.data; cell < text.data + text.size; cell += strlen(cell) + 1)
		*LIST_APPEND(arena, *cells) = cell;
	return 0;
}

static int describe_all(struct listing *listing, string_list ids, string_list *cells)
{
	struct share shares[MAX_SHARES];
	size_t count = MIN(ids.count / MIN_SHARE + 1, MAX_SHARES);
	cpu_set_t cpus;

	if (sched_getaffinity(0, sizeof(cpus), &cpus) == 0)
		count = MIN(count, (size_t)CPU_COUNT(&cpus));
	for (size_t i = 0; i < count; i++) {
		const size_t first = ids.count * i / count, end = ids.count * (i + 1) / count;

		TRY(begin_share(listing, (string_list){ ids.items + first, end - first },
		                i + 1 < count, &shares[i]));
	}
	for (size_t i = 0; i < count; i++) {
		TRY(finish_share(listing->arena, &shares[i], cells));
		(void)fclose(shares[i].cells);
	}
	return 0;
}

static void print_array(string_list objects)
{
	putchar('[');
	FOREACH (object, objects)
		printf("%s%s", object == objects.items ? "" : ",", *object);
	puts("]");
}

/* The first row is the heading. */
static void print_table(string_list cells, bool only_ids)
{
	size_t widths[COLUMNS] = {};

	for (size_t i = 0; i < cells.count; i++)
		widths[i % COLUMNS] = MAX(widths[i % COLUMNS], strlen(cells.items[i]) + GAP);
	for (size_t i = only_ids ? COLUMNS : 0; i < cells.count; i += only_ids ? COLUMNS : 1) {
		if (only_ids || i % COLUMNS == COLUMNS - 1)
			puts(cells.items[i]);
		else
			printf("%-*s", (int)MAX(widths[i % COLUMNS], MIN_WIDTH), cells.items[i]);
	}
}

static int compare_ids(const void *a, const void *b)
{
	return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static int find_ids(const struct invocation *call, string_list *ids)
{
	autoclosedir DIR *stream = opendir(call->root);
	const struct dirent *entry;

	if (!stream)
		return errno == ENOENT ? 0 : fail_errno("open the state root %s", call->root);
	while ((entry = dir_next(stream)))
		if (container_id_is_valid(entry->d_name))
			*LIST_APPEND(call->arena, *ids) =
				arena_printf(call->arena, "%s", entry->d_name);
	qsort(ids->items, ids->count, sizeof(*ids->items), compare_ids);
	return 0;
}

static int list(const struct invocation *call)
{
	static const char *const heading[COLUMNS] = { "ID",     "PID",     "STATUS",
		                                      "BUNDLE", "CREATED", "OWNER" };
	const struct list_flags *flags = call->flags;
	const int wants_json = flag_wants_json(flags->format);
	struct listing listing = { call->arena, call->root, wants_json && !flags->quiet, .root = -1,
		                   .proc = -1 };
	string_list ids = { arena_list(call->arena, 0, sizeof(*ids.items)), 0 }, cells = {};

	TRY(wants_json);
	TRY(find_ids(call, &ids));
	if (file_read(call->arena, AT_FDCWD, "/etc/passwd", PASSWD_MAX_SIZE, &listing.passwd) < 0)
		log_debug("%s", error_text());
	for (size_t i = 0; i < COLUMNS && !listing.json; i++)
		*LIST_APPEND(call->arena, cells) = heading[i];
	TRY(describe_all(&listing, ids, &cells));
	fd_close(&listing.root);
	fd_close(&listing.proc);
	if (listing.json)
		print_array(cells);
	else
		print_table(cells, flags->quiet);
	return 0;
}

static const struct flag list_flags[] = {
	FLAG("format", 'f', struct list_flags, format, "FORMAT", "table (the default) or json"),
	FLAG("quiet", 'q', struct list_flags, quiet, nullptr, "print only the ids"),
	{ nullptr },
};

const struct verb verb_list = {
	.name = "list",
	.operands = "",
	.summary = "List the containers under the state root",
	.flags = list_flags,
	.flags_size = sizeof(struct list_flags),
	.run = list,
};
