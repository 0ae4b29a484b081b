/*
 * agentbox-vmm runs one microVM; control.h says how it is used.
 *
 * It makes the machine, jails itself, and only then lets its threads go: one for each processor,
 * one for each device, and one for the runtime's requests. So a slow file system holds up no
 * packet. The first thread does nothing but wait for the end, which nothing can therefore delay.
 */
#include <getopt.h>
#include <malloc.h>
#include <poll.h>
#include <signal.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include "base/error.h"
#include "base/fd.h"
#include "base/text.h"
#include "vmm/console.h"
#include "vmm/jail.h"
#include "vmm/requests.h"
#include "vmm/snapshot.h"
#include "vmm/stop.h"
#include "vmm/thread.h"

#define USAGE                                                                                      \
	"usage: agentbox-vmm --kernel FILE --init FILE --cpus N --memory BYTES "                   \
	"[--save | --restore] [--apparmor PROFILE] [--selinux LABEL] "                             \
	"[--boot-timeout SECONDS] [--console]"

enum {
	/* Streams, clients, processors, and a generous count of the fixed ones. */
	OWN_DESCRIPTORS = VSOCK_MAX_STREAMS + REQUESTS_MAX_CLIENTS + VMM_MAX_CPUS + 64,
	MAX_DESCRIPTORS = 4096,
};

struct options {
	struct machine_shape shape;
	struct jail_labels labels;
	unsigned boot_timeout_s;
	bool save, restore;
};

static int parse_number(const char *name, uint64_t min, uint64_t max, uint64_t *out)
{
	if (parse_unsigned(optarg, max, out) < 0 || *out < min)
		return fail(EINVAL, "--%s must be a number from %ju to %ju", name, (uintmax_t)min,
		            (uintmax_t)max);
	return 0;
}

static int parse_option(int letter, struct options *options)
{
	uint64_t number;

	switch (letter) {
	case 'k':
		options->shape.kernel = optarg;
		return 0;
	case 'i':
		options->shape.init = optarg;
		return 0;
	case 'c':
		TRY(parse_number("cpus", 1, VMM_MAX_CPUS, &number));
		options->shape.cpus = (unsigned)number;
		return 0;
	case 'm':
		TRY(parse_number("memory", VMM_MIN_MEMORY, VMM_MAX_MEMORY, &number));
		options->shape.memory = round_up(number, RAM_HUGE_PAGE_SIZE);
		return 0;
	case 't':
		TRY(parse_number("boot-timeout", 1, 3600, &number));
		options->boot_timeout_s = (unsigned)number;
		return 0;
	case 'a':
		options->labels.apparmor = optarg;
		return 0;
	case 's':
		options->labels.selinux = optarg;
		return 0;
	case 'S':
		options->save = true;
		return 0;
	case 'R':
		options->restore = true;
		return 0;
	case 'v':
		console_stream();
		return 0;
	default:
		return fail(EINVAL, USAGE);
	}
}

static int parse_options(int argc, char **argv, struct options *options)
{
	static const struct option known[] = {
		{ "kernel", required_argument, nullptr, 'k' },
		{ "init", required_argument, nullptr, 'i' },
		{ "cpus", required_argument, nullptr, 'c' },
		{ "memory", required_argument, nullptr, 'm' },
		{ "boot-timeout", required_argument, nullptr, 't' },
		{ "apparmor", required_argument, nullptr, 'a' },
		{ "selinux", required_argument, nullptr, 's' },
		{ "save", no_argument, nullptr, 'S' },
		{ "restore", no_argument, nullptr, 'R' },
		{ "console", no_argument, nullptr, 'v' },
		{ nullptr },
	};
	const struct machine_shape *const shape = &options->shape;

	opterr = 0;
	for (int letter; (letter = getopt_long(argc, argv, "", known, nullptr)) != -1;)
		TRY(parse_option(letter, options));
	if (optind < argc || !shape->kernel || !shape->init || !shape->cpus || !shape->memory)
		return fail(EINVAL, USAGE);
	return 0;
}

static int check_inheritance(int last)
{
	int listening = 0;

	if (getsockopt(VMM_CONTROL_FD, SOL_SOCKET, SO_ACCEPTCONN, &listening,
	               &(socklen_t){ sizeof(listening) }) < 0 ||
	    !listening || fcntl(VMM_LIFELINE_FD, F_GETFD) < 0)
		return fail(EBADF,
		            "agentbox-vmm is started by agentbox, which passes it a listening "
		            "socket and a pidfd");
	return fd_close_others(last + 1, nullptr, 0);
}

/*
 * Returns how many descriptors the file server may hold. Once there are threads, each doubling
 * of the descriptor table waits for a grace period, so it gets its full size now.
 */
static int reserve_descriptors(void)
{
	struct rlimit limit;
	int count;

	if (getrlimit(RLIMIT_NOFILE, &limit) < 0)
		return fail_errno("getrlimit");
	limit.rlim_cur = limit.rlim_max = MIN(limit.rlim_max, MAX_DESCRIPTORS);
	count = (int)limit.rlim_max;
	if (setrlimit(RLIMIT_NOFILE, &limit) < 0 || close(dup2(VMM_KVM_FD, count - 1)) < 0)
		return fail_errno("reserve %d descriptors", count);
	return MAX(count - OWN_DESCRIPTORS, count / 2);
}

static void prepare_process(void)
{
	sigset_t none;

	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, nullptr);
	(void)signal(SIGPIPE, SIG_IGN);
	(void)signal(SIGXFSZ, SIG_IGN);
	/* An arena for each thread would cost memory, and system calls that the jail forbids. */
	mallopt(M_ARENA_MAX, 1);
}

static int run_jailed(struct machine *machine, const struct options *options, int file_descriptors)
{
	const int own_descriptors = fs_open_own_descriptors();

	TRY(own_descriptors);
	TRY(jail_enter(&options->labels));
	TRY(fs_server_create(own_descriptors, (unsigned)file_descriptors, &machine->fs.server));
	TRY(machine_add_threads(machine));
	if (!options->save)
		TRY(thread_add("requests", requests_run, machine));
	threads_await();
	TRY(jail_seal(options->save));
	threads_release();
	return 0;
}

/*
 * Returns false if `lifeline` has fired instead. Time is counted in waits, so that a freeze of the
 * cgroup uses up only one.
 */
static bool await_boot(const struct machine *machine, unsigned timeout_s, int lifeline)
{
	enum {
		WAITS_A_SECOND = 100
	};

	for (unsigned waits = 0; !machine->vsock.guest_listens; waits++) {
		if (waits == timeout_s * WAITS_A_SECOND)
			stop("the guest did not finish booting in %u s", timeout_s);
		if (poll(&(struct pollfd){ lifeline, POLLIN }, 1, 1000 / WAITS_A_SECOND) > 0)
			return false;
	}
	return true;
}

static int save(struct machine *machine, const struct options *options)
{
	autoclose int kvm = VMM_KVM_FD;
	struct snapshot *snapshot;
	int file_descriptors;

	TRY(jail_gain_privilege());
	TRY(file_descriptors = reserve_descriptors());
	TRY(snapshot_create(VMM_SAVE_FD, &machine->ram, options->shape.cpus, &snapshot));
	TRY(machine_create_to_boot(machine, kvm, &options->shape, VMM_TEMPLATE_ARGUMENT));
	for (unsigned id = 0; id < machine->cpus; id++)
		TRY(vcpu_state_begin(kvm, machine->vcpus[id].fd, &snapshot->vcpus[id]));
	fd_close(&kvm);
	TRY(run_jailed(machine, options, file_descriptors));
	await_boot(machine, options->boot_timeout_s, -1);
	return snapshot_save(snapshot, VMM_SAVE_FD, machine);
}

static int make_machine(struct machine *machine, const struct options *options)
{
	autoclose int kvm = VMM_KVM_FD;
	autoclose int saved = options->restore ? VMM_RESTORE_FD : -1;
	const struct snapshot *snapshot;

	if (!options->restore) {
		TRY(machine_create_to_boot(machine, kvm, &options->shape, ""));
		return vsock_device_greet(&machine->vsock);
	}
	/* The descriptor must not reach the jail, where it could be reopened for writing. */
	TRY(snapshot_open(saved, &machine->ram, options->shape.cpus, &snapshot));
	TRY(machine_create(machine, kvm, options->shape.cpus));
	return snapshot_restore(snapshot, machine);
}

static int serve(struct machine *machine, const struct options *options)
{
	int file_descriptors;

	TRY(check_inheritance(options->restore ? VMM_RESTORE_FD : VMM_LIFELINE_FD));
	TRY(file_descriptors = reserve_descriptors());
	TRY(make_machine(machine, options));
	TRY(run_jailed(machine, options, file_descriptors));
	if (await_boot(machine, options->boot_timeout_s, VMM_LIFELINE_FD))
		TEMP_FAILURE_RETRY(poll(&(struct pollfd){ VMM_LIFELINE_FD, POLLIN }, 1, -1));
	return 0;
}

int main(int argc, char **argv)
{
	static struct machine machine;
	struct options options = { .boot_timeout_s = VMM_BOOT_TIMEOUT_S };

	or_stop(parse_options(argc, argv, &options));
	prepare_process();
	or_stop(ram_create(options.shape.memory, &machine.ram));
	or_stop(options.save ? save(&machine, &options) : serve(&machine, &options));
	_exit(EXIT_SUCCESS);
}
