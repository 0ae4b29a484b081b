#include "container/scheduling.h"

#include <linux/ioprio.h>
#include <sched.h>
#include <sys/personality.h>
#include <sys/syscall.h>

#include "base/error.h"

/* The kernel's struct sched_attr, whose header cannot be included beside the C library's. */
struct scheduler_attributes {
	uint32_t size, policy;
	uint64_t flags;
	int32_t nice;
	uint32_t priority;
	uint64_t runtime, deadline, period;
	uint32_t utilization_min, utilization_max;
};

static int set_scheduler(const struct oci_scheduler *wanted)
{
	const struct scheduler_attributes attributes = {
		.size = sizeof(attributes),
		.policy = (uint32_t)wanted->policy,
		.flags = (uint64_t)wanted->flags,
		.nice = wanted->nice,
		.priority = (uint32_t)wanted->priority,
		.runtime = wanted->runtime,
		.deadline = wanted->deadline,
		.period = wanted->period,
	};

	return syscall(SYS_sched_setattr, 0, &attributes, 0) < 0 ? fail_errno("process.scheduler")
	                                                         : 0;
}

int scheduling_apply(const struct oci_process *process, const struct oci_linux *os)
{
	const struct oci_io_priority *io = process->io_priority;
	const struct oci_memory_policy *memory = os->memory_policy;

	if (process->scheduler)
		TRY(set_scheduler(process->scheduler));
	if (io && syscall(SYS_ioprio_set, IOPRIO_WHO_PROCESS, 0,
	                  io->class << IOPRIO_CLASS_SHIFT | io->priority) < 0)
		return fail_errno("process.ioPriority");
	if (memory && syscall(SYS_set_mempolicy, memory->mode | memory->flags, memory->node_mask,
	                      OCI_MAX_NUMA_NODES + 1) < 0)
		return fail_errno("linux.memoryPolicy");
	if (os->personality && personality((unsigned long)os->personality->domain) < 0)
		return fail_errno("linux.personality");
	return 0;
}

int scheduling_set_cpus(const char *list)
{
	cpu_set_t cpus;

	memset(&cpus, list ? 0 : 0xff, sizeof(cpus));
	if (list)
		TRY(parse_bit_list(list, cpus.__bits, CPU_SETSIZE));
	if (sched_setaffinity(0, sizeof(cpus), &cpus) < 0 && list)
		return fail_errno("process.execCPUAffinity: use CPUs %s", list);
	return 0;
}

void scheduling_send_elsewhere(pid_t child)
{
	const int own = sched_getcpu();
	cpu_set_t others;

	/* It is only a hint, and is refused where there is no other CPU. */
	if (own >= 0 && sched_getaffinity(0, sizeof(others), &others) == 0) {
		CPU_CLR((size_t)own, &others);
		sched_setaffinity(child, sizeof(others), &others);
	}
}
