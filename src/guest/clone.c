#include "guest/clone.h"

#include <linux/random.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/time.h>

#include "base/error.h"
#include "base/fd.h"
#include "container/delete.h"
#include "guest/vsock.h"

enum {
	SETTLING_US = 30 * 1000,
};

/*
 * Makes a container of the init's own file, and never starts it. That fills the kernel's caches,
 * and its cgroup stays, since the first device rules and limits make the kernel rewrite its text.
 */
int clone_warm_up(void)
{
	static char config[] = "{\"ociVersion\": \"1.0.0\", \"root\": {\"path\": \"/\"},"
			       "\"process\": {\"args\": [\"/proc/self/exe\"], \"cwd\": \"/\"},"
			       "\"mounts\": [{\"destination\": \"/proc\", \"type\": \"proc\"},"
			       "{\"destination\": \"/dev\", \"type\": \"tmpfs\"}],"
			       "\"linux\": {\"resources\": {\"devices\": [{\"allow\": false}]},"
			       "\"namespaces\": [{\"type\": \"pid\"}, {\"type\": \"ipc\"}, "
			       "{\"type\": \"mount\"}]}}";
	const struct create_options options = {
		.process.stdio = { -1, -1, -1 },
		.bundle = "/",
		.config_text = { config, sizeof(config) - 1 },
		.no_new_keyring = true,
	};
	autocontainer struct container container = CONTAINER_INIT;
	struct process_handle process;

	TRY(container_plan(&container, "/warm-up", "warm-up", &options));
	TRY(container_create(&container, &options, &process));
	TRY(delete_processes(&container));
	/* What that has left for the kernel to do later is not saved for every clone to do. */
	usleep(SETTLING_US);
	return 0;
}

/*
 * The kernel makes its boot id and its network secrets when they are first wanted, and nothing has
 * wanted them yet. A reseed also discards the numbers that it had drawn ahead for address layouts.
 */
static int reseed(int device, const struct vmm_greeting *greeting)
{
	struct {
		int bits, size;
		uint8_t bytes[sizeof(greeting->seed)];
	} entropy = { 8 * sizeof(entropy.bytes), sizeof(entropy.bytes) };

	memcpy(entropy.bytes, greeting->seed, sizeof(entropy.bytes));
	if (ioctl(device, RNDADDENTROPY, &entropy) < 0 || ioctl(device, RNDRESEEDCRNG) < 0)
		return fail_errno("reseed the kernel");
	return 0;
}

void clone_follow_clock(struct timespec host_time)
{
	enum {
		MOST_SLOWED_US = 10 * 1000 /* which outweighs a minute of any crystal's error */
	};
	struct timespec now;
	long ahead_us;

	clock_gettime(CLOCK_REALTIME, &now);
	ahead_us = (now.tv_sec - host_time.tv_sec) * 1000000 +
	           (now.tv_nsec - host_time.tv_nsec) / 1000;
	if (ahead_us < 0)
		clock_settime(CLOCK_REALTIME, &host_time);
	else
		adjtime(&(struct timeval){ .tv_usec = -MIN(ahead_us, MOST_SLOWED_US) }, nullptr);
}

int clone_awake(void)
{
	autoclose int device = open("/dev/urandom", O_WRONLY | O_CLOEXEC);
	struct vmm_greeting greeting;

	if (device < 0)
		return fail_errno("open /dev/urandom");
	TRY(vsock_announce(&greeting));
	TRY(reseed(device, &greeting));
	return clock_settime(CLOCK_REALTIME, &greeting.time) < 0 ? fail_errno("set the clock") : 0;
}
