#include "gateway/journal.h"

#include <search.h>

#include "gateway/audit.h"
#include "gateway/gateway.h"

enum {
	/* Both are for each verdict, so that refusals cannot crowd out what left. */
	BUDGET = 8 << 20,
	PERIOD_S = 24 * 60 * 60,
	MAX_TOTALS = 1024,
};

struct total {
	const char *host, *secret;
	uint16_t port;
	bool allowed;
	uint64_t count;
	struct traffic traffic;
};

static struct {
	int log;
	struct arena arena;
	void *totals; /* a tree */
	size_t spent[2], kinds[2];
} journal = { .log = -1 };

static bool is_allowed(const struct journal_entry *entry)
{
	return !entry->verdict || entry->verdict->allowed;
}

static void write_entry(const struct journal_entry *entry, uint64_t count)
{
	autojson struct json_writer *line = audit_line(gateway.id, entry->event);
	int size;

	audit_put_text(line, "host", entry->host);
	if (entry->port)
		json_put_unsigned(line, "port", entry->port);
	audit_put_text(line, "address", entry->address);
	audit_put_text(line, "method", entry->method);
	audit_put_text(line, "path", entry->path);
	if (entry->verdict) {
		json_put_string(line, "verdict", entry->verdict->allowed ? "allow" : "deny");
		audit_put_text(line, "rule", entry->verdict->rule);
		audit_put_text(line, "reason", entry->verdict->reason);
	}
	if (count)
		json_put_unsigned(line, "count", count);
	if (entry->traffic) {
		json_put_unsigned(line, "sent", entry->traffic->sent);
		json_put_unsigned(line, "received", entry->traffic->received);
	}
	audit_put_text(line, "error", entry->error);
	if (entry->secrets.count > 0)
		json_open_array(line, "secrets");
	FOREACH (secret, entry->secrets)
		json_put_string(line, nullptr, *secret);
	size = audit_write(journal.log, line);
	if (size < 0)
		gateway_fail();
	journal.spent[is_allowed(entry)] += (size_t)size;
}

static int compare_totals(const void *left, const void *right)
{
	const struct total *a = left, *b = right;
	const int order = (a->port * 2 + a->allowed) - (b->port * 2 + b->allowed);

	if (order != 0)
		return order;
	return streq(a->host, b->host) ? strcmp(a->secret, b->secret) : strcmp(a->host, b->host);
}

static struct total *total_for(struct total key)
{
	struct total **found = tfind(&key, &journal.totals, compare_totals), *total;

	if (!found && journal.kinds[key.allowed] >= MAX_TOTALS) {
		key = (struct total){ "*", key.secret, .allowed = key.allowed };
		found = tfind(&key, &journal.totals, compare_totals);
	}
	if (found)
		return *found;
	journal.kinds[key.allowed]++;
	total = arena_alloc(&journal.arena, 1, sizeof(*total));
	*total = key;
	total->host = arena_printf(&journal.arena, "%s", key.host);
	allocated(tsearch(total, &journal.totals, compare_totals));
	return total;
}

/* An entry counts once for each secret that it names. Returns whether it started a total. */
static bool count_entry(const struct journal_entry *entry)
{
	const size_t kinds = journal.kinds[is_allowed(entry)];

	for (size_t i = 0; i == 0 || i < entry->secrets.count; i++) {
		struct total *total = total_for((struct total){
			entry->host, entry->secrets.count ? entry->secrets.items[i] : "",
			entry->port, is_allowed(entry) });

		total->count += entry->verdict != nullptr;
		if (entry->traffic && i == 0) {
			total->traffic.sent += entry->traffic->sent;
			total->traffic.received += entry->traffic->received;
		}
	}
	return journal.kinds[is_allowed(entry)] > kinds;
}

/* Totals die with a gateway that is killed, so the first entry of each is written as well. */
void journal_add(const struct journal_entry *entry)
{
	const size_t *spent = &journal.spent[is_allowed(entry)];
	const bool had_room = *spent < BUDGET;

	if (journal.log < 0)
		return;
	if (had_room || count_entry(entry))
		write_entry(entry, 0);
	if (had_room && *spent >= BUDGET)
		write_entry(&(struct journal_entry){ "limit" }, 0);
}

static void write_total(const void *node, VISIT visit, int)
{
	struct total *total = *(struct total *const *)node;

	if (visit == postorder || visit == leaf)
		write_entry(&(struct journal_entry){ "summary", total->host, total->port,
		                                     &(struct verdict){ total->allowed },
		                                     .secrets = { &total->secret,
		                                                  is_set(total->secret) },
		                                     .traffic = &total->traffic },
		            total->count);
}

static void keep(void *)
{
}

void journal_flush(void)
{
	twalk(journal.totals, write_total);
	tdestroy(journal.totals, keep);
	arena_free(&journal.arena);
	journal = (typeof(journal)){ journal.log };
}

static void on_new_period(int, short, void *)
{
	journal_flush();
}

void journal_open(int log)
{
	journal.log = log;
	event_add(gateway_watch(-1, 0, on_new_period, nullptr), &(struct timeval){ PERIOD_S });
}
