#include <sys/timerfd.h>

#include "base/error.h"
#include "cgroup/oom.h"
#include "cgroup/stats.h"
#include "cli/verb.h"
#include "policy/policy.h"

struct events_flags {
	const char *interval;
	bool stats;
};

enum {
	NS_PER_S = 1000 * 1000 * 1000
};

static int parse_interval(const char *text, struct timespec *out)
{
	const double ns =
		streq(text, "0") ? 0 : duration_in_ns(text + (*text == '+' || *text == '-'));

	if (ns < 0)
		return fail(EINVAL, "--interval: \"%s\" is not a duration such as 5s", text);
	if (*text == '-' || ns < 1)
		return fail(EINVAL, "--interval: must be greater than 0");
	*out = (struct timespec){ (int64_t)ns / NS_PER_S, (int64_t)ns % NS_PER_S };
	return 0;
}

/* `cgroup` is the one to add the statistics of, or nullptr. */
static int print_event(const char *type, const char *id, const struct cgroup *cgroup)
{
	autojson struct json_writer *out = json_writer_new(JSON_COMPACT);
	const char *line;

	json_put_string(out, "type", type);
	json_put_string(out, "id", id);
	if (cgroup) {
		json_open_object(out, "data");
		TRY(stats_write(out, cgroup));
	}
	line = json_writer_finish(out);
	return fd_write_all(STDOUT_FILENO, line, strlen(line));
}

static int follow(const struct container *container, struct timespec interval)
{
	enum {
		INIT,
		TIMER,
		OOM,
		WATCHED
	};
	[[gnu::cleanup(oom_watch_close)]] struct oom_watch oom;
	autoclose int timer = -1;

	TRY(oom_watch_open(&oom, &container->record.cgroup));
	timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
	if (timer < 0 ||
	    timerfd_settime(timer, 0, &(struct itimerspec){ interval, interval }, nullptr) < 0)
		return fail_errno("start a timer");
	for (;;) {
		struct pollfd watched[WATCHED] = {
			[INIT] = { container->pidfd, POLLIN },
			[TIMER] = { timer, POLLIN },
			[OOM] = oom.poll,
		};
		uint64_t ticks;

		if (TEMP_FAILURE_RETRY(poll(watched, WATCHED, -1)) < 0)
			return fail_errno("poll");
		/* Whatever woke the poll: the notice of a kill can come after the death of init. */
		if (oom_watch_fired(&oom))
			TRY(print_event("oom", container->id, nullptr));
		if (watched[INIT].revents)
			return 0;
		if (watched[TIMER].revents && read(timer, &ticks, sizeof(ticks)) > 0)
			TRY(print_event("stats", container->id, &container->record.cgroup));
	}
}

static int events(const struct invocation *call)
{
	const struct events_flags *flags = call->flags;
	autocontainer struct container container = CONTAINER_INIT;
	struct timespec interval;
	int status;

	TRY(parse_interval(flags->interval ? flags->interval : "5s", &interval));
	TRY(open_named(call, &container));
	TRY(status = container_status(&container));
	if (status == OCI_STOPPED || status == OCI_CREATING)
		return fail(ESRCH, "container %s is not running", container.id);
	if (container.record.cgroup.hierarchies.count == 0)
		return fail(ENOTSUP, "the container has no cgroup");
	return flags->stats ? print_event("stats", container.id, &container.record.cgroup)
	                    : follow(&container, interval);
}

static const struct flag events_flags[] = {
	FLAG("interval", 0, struct events_flags, interval, "DURATION",
	     "the time between statistics; the default is 5s"),
	FLAG("stats", 0, struct events_flags, stats, nullptr,
	     "print the statistics once, and exit"),
	{ nullptr },
};

const struct verb verb_events = {
	.name = "events",
	.operands = "ID",
	.summary = "Print a container's statistics and OOM events until it stops",
	.min_operands = 1,
	.max_operands = 1,
	.flags = events_flags,
	.flags_size = sizeof(struct events_flags),
	.run = events,
};
