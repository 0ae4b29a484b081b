#include "gateway/monitor/exit_status.h"

#include <limits.h>
#include <sys/ioctl.h>
#include <sys/pidfd.h>

#include "base/procfs.h"
#include "base/spawn.h"

/* The first version of the kernel's struct pidfd_info, which Debian 12's headers lack. */
struct process_info {
	uint64_t mask, cgroup;
	uint32_t ids[11];
	int32_t wait_status;
};
#define GET_PROCESS_INFO _IOWR(0xff, 11, struct process_info)

enum {
	INFO_HAS_EXIT = 1 << 3,
	FIELDS_FROM_NAME_TO_EXIT_CODE = 50,
};

static int ask_zombie(struct container *container)
{
	struct arena *arena = &container->arena;
	struct buffer line;
	uint64_t status;
	char *rest;

	TRY(container_proc(container));
	TRY(procfs_read(arena, container->proc,
	                arena_printf(arena, "%d/stat", container->record.pid), &line));
	TRY(pidfd_send_signal(container->pidfd, 0, nullptr, 0)); /* so the pid was still its own */
	rest = strrchr(line.data, ')');
	for (int i = 0; i < FIELDS_FROM_NAME_TO_EXIT_CODE; i++)
		strsep(&rest, " ");
	if (!rest)
		return -1;
	TRY(parse_unsigned(strsep(&rest, " \n"), INT_MAX, &status));
	return exit_code_of((int)status);
}

int exit_status_find(struct container *container)
{
	struct process_info info = { .mask = INFO_HAS_EXIT };
	const int status = ask_zombie(container);

	if (status < 0 && ioctl(container->pidfd, GET_PROCESS_INFO, &info) == 0 &&
	    info.mask & INFO_HAS_EXIT)
		return exit_code_of(info.wait_status);
	return status;
}
