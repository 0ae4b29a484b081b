#include <stdio.h>

#include "base/error.h"
#include "base/log.h"
#include "base/passwd.h"
#include "cli/flags.h"
#include "cli/state.h"

struct list_flags {
	const char *format;
	bool quiet;
};

enum {
	COLUMNS = 6,
	MIN_WIDTH = 12,
	GAP = 3
};

struct listing {
	struct arena *arena;
	struct json_writer *json; /* or NULL for a table */
	LIST(const char *) cells;
	struct buffer passwd;
	int root, proc; /* opened for the first container, and lent to the others */
};

static const char *user_name(struct listing *listing, uint32_t uid)
{
	const char *name = passwd_field(listing->arena, listing->passwd, uid, PASSWD_NAME);

	return name ? name : arena_printf(listing->arena, "#%u", uid);
}

static void add_row(struct listing *listing, const char *const cells[COLUMNS])
{
	for (size_t i = 0; i < COLUMNS; i++)
		*LIST_APPEND(listing->arena, listing->cells) =
			arena_printf(listing->arena, "%s", cells[i]);
}

static int describe(struct listing *listing, struct container *container)
{
	const struct record *record = &container->record;
	struct oci_state state;
	int status;

	if (listing->json) {
		TRY(container_state(container, &state));
		json_open_object(listing->json, NULL);
		state_write(listing->json, container, &state, user_name(listing, record->owner));
		json_close(listing->json);
		return 0;
	}
	TRY(status = container_status(container));
	add_row(listing,
	        (const char *const[]){
			container->id,
			arena_printf(listing->arena, "%d", status == OCI_STOPPED ? 0 : record->pid),
			oci_status_name((enum oci_status)status), record->bundle, record->created,
			user_name(listing, record->owner) });
	return 0;
}

static int add_container(struct listing *listing, const char *root, const char *id)
{
	autocontainer struct container container = CONTAINER_INIT;
	int result;

	container.root = listing->root;
	container.proc = listing->proc;
	result = container_open(&container, root, id);
	if (result == 0)
		result = describe(listing, &container);
	listing->root = fd_take(&container.root);
	listing->proc = fd_take(&container.proc);
	return result;
}

static void print_table(const struct listing *listing, bool only_ids)
{
	size_t widths[COLUMNS] = { 0 };

	for (size_t i = 0; i < listing->cells.count; i++)
		if (strlen(listing->cells.items[i]) + GAP > widths[i % COLUMNS])
			widths[i % COLUMNS] = strlen(listing->cells.items[i]) + GAP;
	for (size_t i = only_ids ? COLUMNS : 0; i < listing->cells.count;
	     i += only_ids ? COLUMNS : 1) {
		const size_t width = widths[i % COLUMNS];

		if (only_ids || i % COLUMNS == COLUMNS - 1)
			puts(listing->cells.items[i]);
		else
			printf("%-*s", (int)(width > MIN_WIDTH ? width : MIN_WIDTH),
			       listing->cells.items[i]);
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
	if (ids->count > 0)
		qsort(ids->items, ids->count, sizeof(*ids->items), compare_ids);
	return 0;
}

static int list(const struct invocation *call)
{
	const struct list_flags *flags = call->flags;
	autojson struct json_writer *json = json_writer_new(JSON_TOP_ARRAY);
	const int wants_json = flag_wants_json(flags->format);
	struct listing listing = { call->arena, wants_json && !flags->quiet ? json : NULL,
		                   .root = -1, .proc = -1 };
	string_list ids = { 0 };

	TRY(wants_json);
	TRY(find_ids(call, &ids));
	if (file_read(call->arena, AT_FDCWD, "/etc/passwd", PASSWD_MAX_SIZE, &listing.passwd) < 0)
		log_debug("%s", error_text());
	add_row(&listing,
	        (const char *const[]){ "ID", "PID", "STATUS", "BUNDLE", "CREATED", "OWNER" });
	FOREACH (id, ids) {
		const int result = add_container(&listing, call->root, *id);

		if (result < 0 && result != -ENOENT && result != -ENOTDIR)
			log_warning("%s", error_text());
	}
	fd_close(&listing.root);
	fd_close(&listing.proc);
	if (listing.json)
		(void)fputs(json_writer_finish(json), stdout);
	else
		print_table(&listing, flags->quiet);
	return 0;
}

static const struct flag list_flags[] = {
	FLAG("format", 'f', struct list_flags, format, "FORMAT", "table (the default) or json"),
	FLAG("quiet", 'q', struct list_flags, quiet, NULL, "print only the ids"),
	{ NULL },
};

const struct verb verb_list = {
	.name = "list",
	.operands = "",
	.summary = "List the containers under the state root",
	.flags = list_flags,
	.flags_size = sizeof(struct list_flags),
	.run = list,
};
