#include "libexec/systemd/manager.h"

#include <stdarg.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/text.h"

#define SERVICE "org.freedesktop.systemd1"
#define MANAGER_PATH "/org/freedesktop/systemd1"
#define MANAGER SERVICE ".Manager"
#define SCOPE SERVICE ".Scope"

#define autoerror [[gnu::cleanup(sd_bus_error_free)]]

enum {
	/* By default systemd gives a scope's processes 90 s before it kills them. */
	JOB_TIMEOUT_S = 120,
	USEC_PER_SEC = 1000000,
};

static int connect_directly(const char *runtime_dir, sd_bus **out)
{
	autofree char *address = xasprintf("unix:path=%s/systemd/private", runtime_dir);
	autobus sd_bus *bus = nullptr;

	TRY(sd_bus_new(&bus));
	TRY(sd_bus_set_address(bus, address));
	TRY(sd_bus_start(bus));
	*out = bus;
	bus = nullptr;
	return 0;
}

/*
 * The system bus is the quicker way, as the manager builds all its interfaces anew for each direct
 * client. A user's session bus may have no manager on it.
 */
int manager_connect(bool user, sd_bus **out)
{
	autofree char *usual_dir = xasprintf("/run/user/%u", getuid());
	const char *dir = getenv("XDG_RUNTIME_DIR");
	int result = user ? connect_directly(is_set(dir) ? dir : usual_dir, out)
	                  : sd_bus_open_system(out);

	if (result < 0)
		result = user ? sd_bus_open_user(out) : connect_directly("/run", out);
	if (result >= 0)
		return 0;
	errno = result == -ENOMEDIUM ? ENOENT : -result;
	return fail_errno("connect to systemd's %s manager", user ? "user" : "system");
}

int message_built(int result)
{
	errno = -result;
	return result < 0 ? fail_errno("build a D-Bus message") : 0;
}

int manager_prepare(sd_bus *bus, sd_bus_message **out, const char *method, const char *types, ...)
{
	va_list args;
	int result;

	TRY(message_built(
		sd_bus_message_new_method_call(bus, out, SERVICE, MANAGER_PATH, MANAGER, method)));
	va_start(args, types);
	result = sd_bus_message_appendv(*out, types, args);
	va_end(args);
	return message_built(result);
}

static int fail_as(const sd_bus_error *error, int result)
{
	if (sd_bus_error_has_name(error, SERVICE ".NoSuchUnit"))
		result = -ENOENT;
	else if (sd_bus_error_has_name(error, SERVICE ".UnitExists"))
		result = -EEXIST;
	else if (result == -ENOENT || result == -EEXIST)
		result = -EIO;
	return fail(-result, "%s", error->message ? error->message : strerror(-result));
}

static int send_call(sd_bus_message *call, sd_bus_message **reply)
{
	autoerror sd_bus_error error = SD_BUS_ERROR_NULL;
	const int result = sd_bus_call(sd_bus_message_get_bus(call), call, 0, &error, reply);

	return result < 0 ? fail_as(&error, result) : 0;
}

int manager_call(sd_bus_message *call)
{
	return send_call(call, nullptr);
}

struct job {
	const char *path;
	char *result; /* once it has ended */
};

static int on_job_removed(sd_bus_message *signal, void *data, sd_bus_error *)
{
	const char *path, *result;
	struct job *job = data;

	if (sd_bus_message_read(signal, "uoss", nullptr, &path, nullptr, &result) > 0 &&
	    !job->result && streq(path, job->path))
		job->result = xasprintf("%s", result);
	return 0;
}

static int wait_for_job(sd_bus *bus, const struct job *job)
{
	const int64_t deadline = clock_us(CLOCK_MONOTONIC) + (int64_t)JOB_TIMEOUT_S * USEC_PER_SEC;

	while (!job->result) {
		const int64_t left = deadline - clock_us(CLOCK_MONOTONIC);
		int result;

		if (left <= 0)
			return fail(ETIMEDOUT, "systemd's job took over %d s", JOB_TIMEOUT_S);
		result = sd_bus_process(bus, nullptr);
		if (result == 0)
			result = sd_bus_wait(bus, (uint64_t)left);
		errno = -result;
		if (result < 0 && result != -EINTR)
			return fail_errno("wait for systemd's job");
	}
	if (!streq(job->result, "done"))
		return fail(EIO, "systemd's job ended with the result \"%s\"", job->result);
	return 0;
}

int manager_call_and_wait(sd_bus_message *call)
{
	[[gnu::cleanup(sd_bus_slot_unrefp)]] sd_bus_slot *match = nullptr;
	sd_bus *bus = sd_bus_message_get_bus(call);
	automessage sd_bus_message *reply = nullptr;
	struct job job = {};
	int result;

	/*
	 * The match comes first, since the job may end at once. Signals queue up during the call,
	 * so the handler runs only when the job's path is known. On a direct connection they have
	 * no sender.
	 */
	TRY(message_built(sd_bus_match_signal_async(
		bus, &match, sd_bus_is_bus_client(bus) > 0 ? SERVICE : nullptr, MANAGER_PATH,
		MANAGER, "JobRemoved", on_job_removed, nullptr, &job)));
	TRY(send_call(call, &reply));
	if (sd_bus_message_read(reply, "o", &job.path) <= 0)
		return fail(EPROTO, "systemd's reply names no job");
	result = wait_for_job(bus, &job);
	free(job.result);
	return result;
}

int manager_get_number(sd_bus *bus, const char *scope, const char *name, uint64_t *out)
{
	autoerror sd_bus_error error = SD_BUS_ERROR_NULL;
	autofree char *path = nullptr;
	int result;

	TRY(message_built(sd_bus_path_encode(MANAGER_PATH "/unit", scope, &path)));
	result = sd_bus_get_property_trivial(bus, SERVICE, path, SCOPE, name, &error, 't', out);
	return result < 0 ? fail_as(&error, result) : 0;
}

bool manager_has_property(sd_bus *bus, const char *name)
{
	/* Every manager has init.scope. */
	return sd_bus_call_method(bus, SERVICE, MANAGER_PATH "/unit/init_2escope",
	                          "org.freedesktop.DBus.Properties", "Get", nullptr, nullptr, "ss",
	                          SCOPE, name) >= 0;
}

unsigned long manager_version(sd_bus *bus)
{
	autofree char *text = nullptr;

	if (sd_bus_get_property_string(bus, SERVICE, MANAGER_PATH, MANAGER, "Version", nullptr,
	                               &text) < 0)
		return 0;
	return strtoul(text + (*text == 'v'), nullptr, 10);
}
