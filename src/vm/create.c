/* Creating a microVM container: the host's half as a container, with a stand-in for its process. */
#include "vm/vm.h"

#include "base/log.h"
#include "base/procfs.h"
#include "vm/halves.h"
#include "vm/network.h"
#include "vm/proxy.h"
#include "vm/shares.h"

struct creation {
	struct proxy proxy; /* first, so that the steps can find the rest */
	const struct oci_config *whole;
	struct machine machine;
	int listener, complaints; /* the VMM's ends */
	bool *shared;
};

int vm_is_asked_for(const struct oci_config *config)
{
	bool asked = config->vm;

	/* An annotation can only tighten, so "namespace" takes nothing away. */
	FOREACH (annotation, config->annotations) {
		if (!streq(annotation->key, "agentbox.isolation"))
			continue;
		if (!text_has_word("vm namespace", " ", annotation->value))
			return fail(EINVAL,
			            "annotations: agentbox.isolation is \"%s\", and not vm or "
			            "namespace",
			            annotation->value);
		asked |= streq(annotation->value, "vm");
	}
	return asked;
}

/* The stand-in inherits its ends, and can use them before the VMM has even started. */
static int open_channels(struct stand_in *self, struct container *container)
{
	struct creation *creation = (struct creation *)self;
	int ends[2];

	TRY(creation->listener = machine_listen(container));
	TRY(self->fds[PROXY_CONTROL] = machine_open(container));
	if (pipe2(ends, O_CLOEXEC) < 0)
		return fail_errno("create a pipe");
	self->fds[PROXY_COMPLAINTS] = ends[0];
	creation->complaints = ends[1];
	self->fds[PROXY_LOG] = log_descriptor();
	return 0;
}

static void close_machine_ends(struct creation *creation)
{
	fd_close(&creation->listener);
	fd_close(&creation->complaints);
}

static int start_machine(struct stand_in *self, struct container *container, pid_t pid)
{
	struct creation *creation = (struct creation *)self;
	const int result = machine_start(&creation->machine, container, pid, creation->listener,
	                                 creation->complaints);

	close_machine_ends(creation);
	return result;
}

static int populate(struct stand_in *self, struct rootfs *rootfs)
{
	struct creation *creation = (struct creation *)self;
	const struct container *container = rootfs->container;

	close_machine_ends(creation); /* or the VMM's death would go unnoticed */
	TRY(self->fds[PROXY_NETWORK_CLAIM] = network_claim());
	if (container->config->os.resources.memory.limit > 0)
		TRY(self->fds[PROXY_OOM_SCORE] =
		            procfs_open_file(container->proc, "self/oom_score_adj", O_RDWR));
	return proxy_explain(&creation->proxy,
	                     shares_populate(rootfs, self->fds[PROXY_CONTROL], &creation->shared));
}

static int prepare(struct stand_in *self, const struct launch *launch)
{
	struct creation *creation = (struct creation *)self;

	TRY(proxy_explain(&creation->proxy, shares_attach(creation->whole, self->fds[PROXY_CONTROL],
	                                                  creation->shared)));
	return proxy_prepare(&creation->proxy, launch, GUEST_CREATE,
	                     halves_guest_config(&launch->container->arena, creation->whole));
}

int vm_create(struct container *container, const struct create_options *options,
              struct process_handle *out)
{
	struct creation creation = { PROXY_INIT, container->config, .listener = -1,
		                     .complaints = -1 };
	struct stand_in *steps = &creation.proxy.steps;
	struct create_options host = *options;
	int result;

	TRY(halves_check(container, options));
	TRY(network_check(container->config));
	TRY(halves_size_machine(container, &creation.machine, &container->record.vm_memory));
	TRY(machine_check(&creation.machine));
	container->record.vm_cpus = creation.machine.cpus;
	container->record.cgroup.holds_kvm = true;
	container->record.own_keyring = false; /* the guest makes the one that counts */
	container->config =
		halves_host_config(&container->arena, creation.whole, &creation.machine);
	steps->open_channels = open_channels;
	steps->start_machine = start_machine;
	steps->populate = populate;
	steps->prepare = prepare;
	host.process.stand_in = steps;
	result = container_create(container, &host, out);
	close_machine_ends(&creation);
	proxy_close(&creation.proxy);
	return result;
}
