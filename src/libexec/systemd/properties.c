#include "libexec/systemd/properties.h"

#include <ctype.h>
#include <limits.h>

#include "base/error.h"
#include "base/text.h"
#include "libexec/systemd/devices.h"

/* systemd's "infinity", and its "not set". */
constexpr uint64_t UNLIMITED = UINT64_MAX;

enum {
	USEC_PER_SEC = 1000000,
	USEC_PER_PERCENT = USEC_PER_SEC / 100,
	DEFAULT_PERIOD_USEC = 100000,
	IDLE_WEIGHT = 0,
	IDLE_WEIGHT_SINCE = 252,
	DEFAULT_IO_WEIGHT = 100,
	MAX_CPUS = 8192,
};

struct translation {
	sd_bus_message *message;
	sd_bus *bus;
	const char *scope;
	struct arena arena;

	/* What several files decide together is appended last. */
	struct device_rules devices;
	bool has_weight, has_quota, has_period;
	uint64_t quota, period;
	const char *idle;
};

struct mapping {
	const char *file;
	int (*translate)(struct translation *, const struct mapping *, char *value);
	const char *property;
	/* systemd refuses a number outside these, where the kernel takes or clamps it. */
	uint64_t min, max;
	const char *device_property; /* for a value that starts with "MAJOR:MINOR" */
	bool recent;                 /* a systemd that lacks the property goes without */
};

/* A number as cgroup files take it: also "max" or -1 for no limit, and a suffix such as "M". */
static int parse_amount(char *text, uint64_t *out)
{
	static const char suffixes[] = "KMGTPE";
	char *end = text + strspn(text, "0123456789");
	const char *suffix =
		*end && !end[1] ? strchr(suffixes, toupper((unsigned char)*end)) : nullptr;
	const int shift = suffix ? 10 * (int)(suffix - suffixes + 1) : 0;

	if (streq(text, "max") || streq(text, "-1")) {
		*out = UNLIMITED;
		return 0;
	}
	if (suffix)
		*end = '\0';
	TRY(parse_unsigned(text, UINT64_MAX >> shift, out));
	*out <<= shift;
	return 0;
}

static uint64_t clamp(const struct mapping *mapping, uint64_t number)
{
	if (number < mapping->min)
		return mapping->min;
	return mapping->max && number > mapping->max ? mapping->max : number;
}

static int amount(struct translation *t, const struct mapping *mapping, char *value)
{
	uint64_t number;

	TRY(parse_amount(value, &number));
	return message_put_property(t->message, mapping->property, "t", clamp(mapping, number));
}

static int boolean(struct translation *t, const struct mapping *mapping, char *value)
{
	return message_put_property(t->message, mapping->property, "b", !streq(value, "0"));
}

/* systemd takes the policy only from a new unit. A delegated scope's default means 0. */
static int oom_group(struct translation *t, const struct mapping *mapping, char *value)
{
	if (t->scope || streq(value, "0"))
		return 0;
	return message_put_property(t->message, mapping->property, "s", "kill");
}

static int bit_list(struct translation *t, const struct mapping *mapping, char *value)
{
	unsigned long mask[MAX_CPUS / LONG_BIT] = {};
	uint8_t bytes[MAX_CPUS / CHAR_BIT];
	size_t size = 0;

	TRY(parse_bit_list(value, mask, MAX_CPUS));
	for (size_t i = 0; i < sizeof(bytes); i++) {
		bytes[i] = (uint8_t)(mask[i / sizeof(*mask)] >> i % sizeof(*mask) * CHAR_BIT);
		if (bytes[i])
			size = i + 1;
	}
	TRY(message_built(sd_bus_message_open_container(t->message, 'r', "sv")));
	TRY(message_built(sd_bus_message_append(t->message, "s", mapping->property)));
	TRY(message_built(sd_bus_message_open_container(t->message, 'v', "ay")));
	TRY(message_built(sd_bus_message_append_array(t->message, 'y', bytes, size)));
	TRY(message_built(sd_bus_message_close_container(t->message)));
	return message_built(sd_bus_message_close_container(t->message));
}

/* "WEIGHT", "default WEIGHT" or "MAJOR:MINOR WEIGHT". */
static int io_weight(struct translation *t, const struct mapping *mapping, char *value)
{
	const char *device = strchr(value, ' ') ? strsep(&value, " ") : "default";
	uint64_t weight = DEFAULT_IO_WEIGHT;

	if (!streq(value, "default"))
		TRY(parse_unsigned(value, UINT16_MAX, &weight));
	/* systemd derives BFQ's weight by squeezing 100..10000 into 100..1000. */
	if (strstr(mapping->file, ".bfq.") && weight > DEFAULT_IO_WEIGHT)
		weight = DEFAULT_IO_WEIGHT + (weight - DEFAULT_IO_WEIGHT) * 11;
	weight = clamp(mapping, weight);
	if (streq(device, "default"))
		return message_put_property(t->message, mapping->property, "t", weight);
	return message_put_property(t->message, mapping->device_property, "a(st)", 1,
	                            arena_printf(&t->arena, "/dev/block/%s", device), weight);
}

static int cpu_weight(struct translation *t, const struct mapping *mapping, char *value)
{
	t->has_weight = true;
	return amount(t, mapping, value);
}

static int cpu_idle(struct translation *t, const struct mapping *, char *value)
{
	t->idle = arena_printf(&t->arena, "%s", value);
	return 0;
}

static int cpu_period(struct translation *t, const struct mapping *, char *value)
{
	t->has_period = true;
	return parse_unsigned(value, USEC_PER_SEC, &t->period);
}

/* "QUOTA" or "QUOTA PERIOD". */
static int cpu_quota(struct translation *t, const struct mapping *mapping, char *value)
{
	t->has_quota = true;
	TRY(parse_amount(strsep(&value, " "), &t->quota));
	return value ? cpu_period(t, mapping, value) : 0;
}

static int device_rule(struct translation *t, const struct mapping *mapping, char *value)
{
	return device_rules_apply(&t->arena, &t->devices, streq(mapping->file, "devices.allow"),
	                          value);
}

/*
 * Every file that systemd rewrites without being asked to. It leaves io.max, io.latency and
 * blkio.throttle.* alone unless a property names the device, so those are safest unmentioned.
 */
static const struct mapping mappings[] = {
	{ "cpu.idle", cpu_idle },
	{ "cpu.max", cpu_quota },
	{ "cpu.weight", cpu_weight, "CPUWeight", 1, 10000 },
	{ "cpuset.cpus", bit_list, "AllowedCPUs" },
	{ "cpuset.mems", bit_list, "AllowedMemoryNodes" },
	{ "io.bfq.weight", io_weight, "IOWeight", 1, 10000, "IODeviceWeight" },
	{ "io.weight", io_weight, "IOWeight", 1, 10000, "IODeviceWeight" },
	{ "memory.high", amount, "MemoryHigh", 1 },
	{ "memory.low", amount, "MemoryLow" },
	{ "memory.max", amount, "MemoryMax", 1 },
	{ "memory.min", amount, "MemoryMin" },
	{ "memory.oom.group", oom_group, "OOMPolicy", .recent = true },
	{ "memory.swap.max", amount, "MemorySwapMax" },
	{ "memory.zswap.max", amount, "MemoryZSwapMax", .recent = true },
	{ "memory.zswap.writeback", boolean, "MemoryZSwapWriteback", .recent = true },
	{ "pids.max", amount, "TasksMax", 1 },

	/* cgroup v1 */
	{ "blkio.bfq.weight", io_weight, "BlockIOWeight", 10, 1000, "BlockIODeviceWeight" },
	{ "blkio.bfq.weight_device", io_weight, "BlockIOWeight", 10, 1000, "BlockIODeviceWeight" },
	{ "blkio.weight", io_weight, "BlockIOWeight", 10, 1000, "BlockIODeviceWeight" },
	{ "cpu.cfs_period_us", cpu_period },
	{ "cpu.cfs_quota_us", cpu_quota },
	{ "cpu.shares", amount, "CPUShares", 2, 262144 },
	{ "devices.allow", device_rule },
	{ "devices.deny", device_rule },
	{ "memory.limit_in_bytes", amount, "MemoryLimit", 1 },
};

static int translate(struct translation *t, const char *setting)
{
	char *value = arena_strndup(&t->arena, setting, strlen(setting));
	const char *file = strsep(&value, "=");

	if (!value)
		return fail(EINVAL, "expected FILE=VALUE");
	for (char *end = strchr(value, '\0'); end > value && isspace((unsigned char)end[-1]);)
		*--end = '\0';
	FOREACH_IN_TABLE (mapping, mappings)
		if (streq(mapping->file, file) &&
		    (!mapping->recent || manager_has_property(t->bus, mapping->property)))
			return mapping->translate(t, mapping, value);
	return 0;
}

/* A property as it is before this change. */
static int current(const struct translation *t, const char *property, uint64_t *out)
{
	*out = UNLIMITED;
	return t->scope ? manager_get_number(t->bus, t->scope, property, out) : 0;
}

/* To systemd, idle is one more weight. Before it learnt that, it did not touch cpu.idle. */
static int append_idle(const struct translation *t)
{
	uint64_t weight;

	if (!t->idle || manager_version(t->bus) < IDLE_WEIGHT_SINCE)
		return 0;
	if (!streq(t->idle, "0"))
		return message_put_property(t->message, "CPUWeight", "t", (uint64_t)IDLE_WEIGHT);
	TRY(current(t, "CPUWeight", &weight));
	if (weight == IDLE_WEIGHT && !t->has_weight)
		return message_put_property(t->message, "CPUWeight", "t", UNLIMITED);
	return 0;
}

/* The kernel keeps the quota when only the period changes; systemd keeps their ratio. */
static int complete_bandwidth(struct translation *t)
{
	uint64_t period, rate;

	TRY(current(t, "CPUQuotaPeriodUSec", &period));
	TRY(current(t, "CPUQuotaPerSecUSec", &rate));
	if (period == UNLIMITED)
		period = DEFAULT_PERIOD_USEC;
	if (!t->has_period)
		t->period = period;
	if (!t->has_quota)
		t->quota = rate == UNLIMITED ? UNLIMITED : rate * period / USEC_PER_SEC;
	return 0;
}

static int append_bandwidth(struct translation *t)
{
	uint64_t rate = UNLIMITED;

	if (!t->has_quota && !t->has_period)
		return 0;
	if (!t->has_quota || !t->has_period)
		TRY(complete_bandwidth(t));
	if (t->quota == 0 || t->period == 0)
		return fail(EINVAL, "a CPU quota or period cannot be 0");
	/* systemd saves whole percents, rounding down: under 1% would come back as no limit. */
	if (t->quota < UINT64_MAX / USEC_PER_SEC)
		rate = (t->quota * 100 + t->period - 1) / t->period * USEC_PER_PERCENT;
	TRY(message_put_property(t->message, "CPUQuotaPeriodUSec", "t", t->period));
	return message_put_property(t->message, "CPUQuotaPerSecUSec", "t", rate);
}

static int translate_all(struct translation *t, char *const *settings)
{
	for (; *settings; settings++) {
		const int result = translate(t, *settings);

		if (result < 0)
			return fail_within(result, "%.*s", (int)strcspn(*settings, "="), *settings);
	}
	TRY(append_idle(t));
	TRY(append_bandwidth(t));
	return device_rules_append(&t->devices, t->message);
}

int properties_append(sd_bus_message *message, const char *scope, char *const *settings)
{
	struct translation t = {
		.message = message,
		.bus = sd_bus_message_get_bus(message),
		.scope = scope,
	};
	const int result = translate_all(&t, settings);

	arena_free(&t.arena);
	return result;
}
